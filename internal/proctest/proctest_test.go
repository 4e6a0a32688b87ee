package proctest

import (
	"net"
	"strings"
	"testing"
)

func TestAServerComesBackOnItsPort(t *testing.T) {
	lab := New(t)
	server := lab.NATS()
	for range 2 {
		server.Start().Await("Server is ready")
		conn, err := net.Dial("tcp", lab.NATSAddress)
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
		if server.Kill(); server.Running() || server.Wait() == nil {
			t.Fatal("the server outlived SIGKILL")
		}
	}
	if n := strings.Count(server.Log(), "Server is ready"); n != 2 {
		t.Errorf("the log has %d runs, not 2", n)
	}
}
