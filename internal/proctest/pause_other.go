//go:build !unix

package proctest

import "os"

var pause, resume os.Signal
