// Worker computes gradients for its share of the partitions of every model on NATS.
package main

import (
	"os"

	"github.com/freshet/freshet/internal/command"
)

func main() { os.Exit(command.Main(command.Worker(), os.Args)) }
