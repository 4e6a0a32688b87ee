package rowlog

import (
	"github.com/nats-io/nats.go"

	"github.com/freshet/freshet/internal/worker"
)

// Described reports whether a message says what its rows are, as a producer's do.
func Described(msg *nats.Msg) bool { return msg.Header.Get(versionHeader) != "" }

// A Decoder reads messages that were written to a log, wherever they are found.
type Decoder struct{ blockDecoder }

// Decode returns the block in a message. It fails only for one of a later version.
func (d *Decoder) Decode(msg *nats.Msg, seq uint64) (worker.Message, error) {
	return d.decode(msg, seq)
}
