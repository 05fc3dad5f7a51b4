package door

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func newDoor() *Door { return New(nil, func(r *http.Request) string { return r.RemoteAddr }) }

func from(addr string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr = addr
	return r
}

var errBad = fault.New(fault.Unauthorized, "no")

func TestAFloodOfBadKeysTakesOneLookupAndDelaysNoGoodOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, good := newDoor(), func() error { return nil }
		_ = d.Check(from("proxy"), "known", good)
		var lookups atomic.Int32
		for range 100 {
			go func() {
				_ = d.Check(from("proxy"), "bad", func() error {
					lookups.Add(1)
					<-t.Context().Done()
					return errBad
				})
			}()
		}
		synctest.Wait()
		began := time.Now()
		_, _ = d.Check(from("proxy"), "known", good), d.Check(from("elsewhere"), "new", good)
		if lookups.Load() != 1 || time.Since(began) > 0 {
			t.Errorf("the flood has %d lookups, and good keys waited %v", lookups.Load(), time.Since(began))
		}
		if err := d.Check(from("proxy"), "also new", good); err != nil || time.Since(began) != patience {
			t.Errorf("behind a lookup that hangs, a new key got %v after %v", err, time.Since(began))
		}
	})
}

func TestARevokedKeyIsRefusedAndAFloodIsSlowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, began := newDoor(), time.Now()
		_ = d.Check(from("a"), "key", func() error { return nil })
		for range refusalBurst + 1 {
			if d.Check(from("a"), "key", func() error { return errBad }) == nil {
				t.Fatal("it passed")
			}
		}
		if len(d.known) > 0 || time.Since(began) != stall {
			t.Errorf("%d keys are known, and the refusals took %v", len(d.known), time.Since(began))
		}
	})
}

type fakeConn struct {
	net.Conn
	closed bool
}

func (c *fakeConn) Close() error {
	c.closed = true
	return nil
}

func TestUnprovenConnectionsMakeRoomAmongTheirOwnKind(t *testing.T) {
	for flood, other := range map[http.ConnState]http.ConnState{http.StateNew: http.StateActive, http.StateActive: http.StateNew} {
		synctest.Test(t, func(t *testing.T) {
			d, s := newDoor(), &http.Server{ReadHeaderTimeout: time.Second}
			d.Guard(s)
			accept := func(state http.ConnState) (*fakeConn, context.Context) {
				conn := &fakeConn{}
				ctx := s.ConnContext(t.Context(), conn)
				s.ConnState(conn, state)
				return conn, ctx
			}
			proven, ctx := accept(flood)
			d.Proved(from("").WithContext(ctx))
			bystander, _ := accept(other)
			first, _ := accept(flood)
			began := time.Now()
			for range maxUnproven {
				accept(flood)
			}
			open := d.conns.idle.Len() + d.conns.busy.Len()
			if proven.closed || bystander.closed || !first.closed || open != maxUnproven || time.Since(began) != grace {
				t.Errorf("closed: proven %v, bystander %v, first %v; %d are open after %v", proven.closed, bystander.closed, first.closed, open, time.Since(began))
			}
		})
	}
}

func TestABurstThatWaitsForASlowDatabaseLosesNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, s := newDoor(), &http.Server{ReadHeaderTimeout: time.Second}
		d.Guard(s)
		conns := make([]fakeConn, 2*maxUnproven)
		var requests sync.WaitGroup
		for i := range conns {
			r := from("proxy").WithContext(s.ConnContext(t.Context(), &conns[i]))
			s.ConnState(&conns[i], http.StateActive)
			requests.Go(func() {
				_ = d.Check(r, "good", func() error {
					time.Sleep(4 * grace)
					return nil
				})
			})
		}
		requests.Wait()
		if i := slices.IndexFunc(conns, func(c fakeConn) bool { return c.closed }); i >= 0 {
			t.Errorf("connection %d was closed", i)
		}
	})
}

func TestARealServerKeepsTheConnectionThatProvedItself(t *testing.T) {
	d := newDoor()
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.Proved(r)
		_, _ = io.WriteString(w, r.RemoteAddr)
	}))
	d.Guard(s.Config)
	s.Start()
	defer s.Close()
	peer := func() string {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL, nil)
		response, err := s.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		addr, _ := io.ReadAll(response.Body)
		return string(addr)
	}
	before := peer()
	var idle []net.Conn
	for range maxUnproven + 1 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		idle = append(idle, conn)
	}
	_ = idle[0].SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := idle[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) || peer() != before {
		t.Errorf("the oldest idle connection got %v, or the proven one was closed", err)
	}
}
