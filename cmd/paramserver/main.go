// Paramserver holds its share of the shards of every model on NATS.
package main

import (
	"os"

	"github.com/freshet/freshet/internal/command"
)

func main() { os.Exit(command.Main(command.Paramserver(), os.Args)) }
