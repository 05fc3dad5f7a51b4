package egress

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// receiver starts an HTTPS server with a certificate for example.com, and
// returns a network on which every dial leads to it.
func receiver(t *testing.T, handle http.HandlerFunc) (*fakeNet, Config) {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	n := &fakeNet{connect: func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}}
	return n.resolveTo("93.184.216.34"), Config{RootCAs: roots}
}

// scripted returns a connection in memory whose far end reads a request, sends
// reply and then stalls. In a synctest bubble, failing to close it fails the test.
func scripted(reply string) net.Conn {
	near, far := net.Pipe()
	go func() {
		if reply != "" {
			_, _ = http.ReadRequest(bufio.NewReader(far))
			_, _ = io.WriteString(far, reply)
		}
		_, _ = io.Copy(io.Discard, far)
	}()
	return near
}

func TestACallIsPinnedAndKeepsItsName(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	n, cfg := receiver(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintln(w, r.TLS.ServerName, r.Host, r.Method, r.RequestURI, r.Header.Get("Webhook-Id"), string(body))
	})
	c := n.resolveTo("169.254.169.254", "93.184.216.34", "10.0.0.1").client(t, cfg)
	res, err := c.Do(t.Context(), Request{Method: "POST", URL: "https://Example.com:8443/a%2Fb?k=v#f", Header: http.Header{"Webhook-Id": {"m1"}}, Body: []byte("hi")})
	if err != nil || res.Status != 202 || res.Header.Get("Retry-After") != "3" || string(res.Body) != "example.com example.com:8443 POST /a%2Fb?k=v m1 hi\n" {
		t.Errorf("got %d %q, %v", res.Status, res.Body, err)
	}
	if n.lookups != 1 || !slices.Equal(n.dials(), []string{"93.184.216.34:8443"}) {
		t.Errorf("%d lookups, dials %v", n.lookups, n.dials())
	}
	// The open connection to the same address was verified for another name.
	_, err = c.Do(t.Context(), Request{Method: "POST", URL: "https://other.test:8443/?token=hush"})
	if err == nil || err.Error() != ClassTLS || errors.Unwrap(err) != nil {
		t.Errorf("under another name: %v", err)
	}
}

func TestAnOpenConnectionDoesNotSkipTheGuard(t *testing.T) {
	n, cfg := receiver(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	c := n.client(t, cfg)
	for i, step := range []struct {
		addr, class string
		dials       int
	}{
		{"93.184.216.34", "", 1},
		{"93.184.216.34", "", 1},
		{"127.0.0.1", ClassBlockedAddress, 1},
		{"93.184.216.35", "", 2},
	} {
		n.resolveTo(step.addr)
		if class := classOf(t.Context(), c, "https://example.com/"); class != step.class || len(n.dials()) != step.dials {
			t.Errorf("step %d: class %q, dials %v", i, class, n.dials())
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	n, cfg := receiver(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://elsewhere.test/", http.StatusTemporaryRedirect)
	})
	res, err := n.client(t, cfg).Do(t.Context(), Request{Method: "POST", URL: "https://example.com/"})
	if err != nil || res.Status != 307 || n.lookups != 1 || len(n.dials()) != 1 {
		t.Errorf("got %d, %v, after dials %v", res.Status, err, n.dials())
	}
}

func TestHangingCallsDoNotDelayOneToTheSameHost(t *testing.T) {
	const hanging = 100
	arrived := make(chan struct{}, hanging)
	n, cfg := receiver(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			arrived <- struct{}{}
			<-r.Context().Done()
		}
	})
	c := n.client(t, cfg)
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	for range hanging {
		calls.Go(func() {
			if class := classOf(ctx, c, "https://example.com/hang"); class != ClassTimeout {
				t.Errorf("a cancelled call gave %q", class)
			}
		})
		<-arrived
	}
	if class := classOf(ctx, c, "https://example.com/healthy"); class != "" {
		t.Errorf("the healthy call gave %q", class)
	}
	cancel()
	calls.Wait()
}

func TestAwkwardReceivers(t *testing.T) {
	const limit = 5 * time.Second
	for _, c := range []struct {
		name, scheme, reply string
		status, size        int
		class               string
		took                time.Duration
	}{
		{name: "silent", scheme: "http", class: ClassTimeout, took: limit},
		{name: "silent in the handshake", scheme: "https", class: ClassTimeout, took: limit},
		{"stalled body", "http", "HTTP/1.1 202 OK\r\nContent-Length: 9\r\n\r\nabc", 202, 3, "", bodyTimeout},
		{"broken body", "http", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", 200, 0, "", 0},
		{"huge body", "http", "HTTP/1.1 200 OK\r\n\r\n" + strings.Repeat("x", 1<<20), 200, 64 << 10, "", 0},
		{"upgrade", "http", "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n", 101, 0, "", 0},
		{"huge headers", "http", "HTTP/1.1 200 OK\r\n" + strings.Repeat("X: y\r\n", 1<<15) + "\r\n", 0, 0, ClassConnection, 0},
		{"not HTTP", "http", "SSH-2.0-hush\r\n", 0, 0, ClassConnection, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := &fakeNet{connect: func(context.Context, string) (net.Conn, error) { return scripted(c.reply), nil }}
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				defer cancel()
				start := time.Now()
				res, err := n.client(t, Config{AllowHTTP: true}).Do(ctx, Request{Method: "POST", URL: c.scheme + "://93.184.216.34/"})
				class := ""
				if err != nil {
					class = err.Error()
				}
				if res.Status != c.status || len(res.Body) != c.size || class != c.class || time.Since(start) != c.took {
					t.Errorf("got %d with %d bytes, %v, after %v", res.Status, len(res.Body), err, time.Since(start))
				}
			})
		})
	}
}

func TestTheNextAddressIsTriedAndNoDialLingers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		abandoned := make(chan struct{}, 2)
		n := &fakeNet{connect: func(ctx context.Context, addr string) (net.Conn, error) {
			switch addr {
			case "93.184.216.1:80":
				return nil, errors.New("refused")
			case "93.184.216.2:80": // connects only once it is no longer wanted
				<-ctx.Done()
				abandoned <- struct{}{}
				return scripted(""), nil
			}
			return scripted("HTTP/1.1 204 OK\r\n\r\n"), nil
		}}
		c := n.resolveTo("93.184.216.1", "93.184.216.2", "93.184.216.3").client(t, Config{AllowHTTP: true})
		start := time.Now()
		if class := classOf(t.Context(), c, "http://hook.test/"); class != "" || time.Since(start) != headStart {
			t.Errorf("got %q after %v", class, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if class := classOf(ctx, c, "http://93.184.216.2/"); class != ClassTimeout {
			t.Errorf("a stalled dial gave %q", class)
		}
		if synctest.Wait(); len(abandoned) != 2 {
			t.Errorf("%d of 2 stalled dials ended", len(abandoned))
		}
	})
}

func TestTheSystemDialerReachesAListedReceiver(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	c := New(Config{AllowHTTP: true, AllowCIDRs: prefixes("127.0.0.1/32")})
	defer c.Close()
	if res, err := c.Do(t.Context(), Request{Method: "GET", URL: server.URL}); err != nil || res.Status != 404 {
		t.Errorf("got %d, %v", res.Status, err)
	}
}
