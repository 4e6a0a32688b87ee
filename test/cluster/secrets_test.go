package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/freshet/freshet/internal/proctest"
)

// A login is a way into a server. Its secret, which is the right one's, must be in no output.
type login struct {
	config       string   // the server's
	right, wrong []string // variables
	secret       string
}

var logins = map[string]func(rig) login{
	"password in the URL": func(r rig) login {
		url := func(password string) []string {
			return []string{"NATS_URL=nats://me:" + password + "@" + r.NATSAddress}
		}
		return login{"authorization { user: me, password: swordfish }", url("swordfish"), url("swordfish2"), "swordfish"}
	},
	"token": func(rig) login {
		return login{"authorization { token: swordfish }", []string{"NATS_TOKEN=swordfish"}, []string{"NATS_TOKEN=swordfish2"}, "swordfish"}
	},
	"nkey": func(r rig) login {
		user, stranger := newKey(r, nkeys.PrefixByteUser), newKey(r, nkeys.PrefixByteUser)
		return login{
			fmt.Sprintf("authorization { users: [{ nkey: %s }] }", user.public),
			[]string{"NATS_NKEY=" + r.Write("right.nk", user.seed)}, []string{"NATS_NKEY=" + r.Write("wrong.nk", stranger.seed)}, user.seed,
		}
	},
	"credentials": credentials,
	"client certificate": func(r rig) login {
		cert, key := certificate(r, "right")
		otherCert, otherKey := certificate(r, "wrong")
		return login{
			fmt.Sprintf("tls { cert_file: right.crt, key_file: right.key, ca_file: right.crt, verify: true, timeout: %d }", proctest.Patience/time.Second),
			[]string{"NATS_CA=right.crt", "NATS_CERT=" + r.Write("right.crt", cert), "NATS_KEY=" + r.Write("right.key", key)},
			[]string{"NATS_CA=right.crt", "NATS_CERT=" + r.Write("wrong.crt", otherCert), "NATS_KEY=" + r.Write("wrong.key", otherKey)},
			strings.Split(key, "\n")[1],
		}
	},
}

func TestEveryRoleLogsInAndTellsNoSecret(t *testing.T) {
	t.Parallel()
	for name, newLogin := range logins {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			open := newRig(t)
			l := newLogin(open)
			r := rig{open.With(l.right...), t}
			file := r.Write("rows.csv", ownRows(0, 1000))
			roles := []*proctest.Process{r.Start("worker"), r.Start("paramserver"), r.Start("producer", "--model", "m", "--follow", file)}
			for _, p := range roles {
				p.Await("waiting for NATS")
			}
			nats := r.NATS("-c", r.Write("nats.conf", l.config)).Start()
			r.create("m")
			r.learning("m", 999)
			nats.Kill()
			nats.Start()
			output := r.Run("worker", "--help") + r.Run("freshet", "up", "--help")
			for _, p := range roles {
				output += p.Await("reconnected to NATS").Log()
			}
			r.learnedOnce("m", file)

			_, refusal, err := open.With(l.wrong...).Try("worker")
			if says(t, "a worker with the wrong secret", refusal, "NATS at"); err == nil {
				t.Error("a worker with the wrong secret succeeded")
			}
			if output += refusal; strings.Contains(output, l.secret) {
				t.Errorf("the secret %q is in:\n%s", l.secret, output)
			}
		})
	}
}

type key struct {
	nkeys.KeyPair
	public, seed string
}

func newKey(r rig, kind nkeys.PrefixByte) key {
	pair, err := nkeys.CreatePair(kind)
	must(r.t, err)
	public, _ := pair.PublicKey()
	seed, _ := pair.Seed()
	return key{pair, public, string(seed)}
}

// credentials is an operator with an account that has JetStream, as nsc would make them.
func credentials(r rig) login {
	sign := func(claims jwt.Claims, by key) string {
		token, err := claims.Encode(by)
		must(r.t, err)
		return token
	}
	operator, system, account := newKey(r, nkeys.PrefixByteOperator), newKey(r, nkeys.PrefixByteAccount), newKey(r, nkeys.PrefixByteAccount)
	limits := jwt.NewAccountClaims(account.public)
	limits.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	user := newKey(r, nkeys.PrefixByteUser)
	file := func(name string, issuer key) []string {
		creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(user.public), issuer), []byte(user.seed))
		must(r.t, err)
		return []string{"NATS_CREDS=" + r.Write(name, string(creds))}
	}
	config := fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }",
		sign(jwt.NewOperatorClaims(operator.public), operator),
		system.public, sign(jwt.NewAccountClaims(system.public), operator), account.public, sign(limits, operator))
	return login{config, file("right.creds", account), file("wrong.creds", newKey(r, nkeys.PrefixByteAccount)), user.seed}
}

// certificate returns one that signs itself, for both ends of a connection on loopback.
func certificate(r rig, name string) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(r.t, err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = name
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(r.t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	must(r.t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
}
