package door

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// share is what an owner who is not modest may hold.
const (
	share      = 64
	testPlaces = keptForModest + share
)

// site is a guarded server on connections in memory. A path is /call/OWNER or
// /deliver/OWNER, and then /hold for one that lasts until release, or /late for one whose body is read only then.
type site struct {
	*Door
	arrivals chan net.Conn
	closed   chan struct{}
	release  func()
	clients  []net.Conn
}

func (s *site) Addr() net.Addr { return &net.TCPAddr{} }

func (s *site) Accept() (net.Conn, error) {
	select {
	case conn := <-s.arrivals:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *site) Close() error {
	close(s.closed)
	return nil
}

func (d *Door) handler(held context.Context) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var err error
		path := strings.Split(r.URL.Path, "/")
		if path[1] == "call" {
			if err = d.Admit(w, r, path[2]); err == nil && slices.Contains(path, "hold") {
				err = MayStay(r.Context())
			}
		} else if d.LookUp(r, func() { time.Sleep(time.Duration(len(r.URL.RawQuery)) * grace) }); path[1] == "deliver" {
			if err = d.AdmitDelivery(w, r, path[2]); err == nil {
				if slices.Contains(path, "late") {
					<-held.Done()
				}
				_, _ = io.Copy(io.Discard, r.Body)
				d.Proved(r)
			}
		}
		if err != nil {
			fault.Public(nil, "test", err).Write(w)
		} else if slices.Contains(path, "hold") {
			<-held.Done()
		}
	}
}

func withSite(t *testing.T, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		held, release := context.WithCancel(t.Context())
		s := &site{Door: newDoor(), arrivals: make(chan net.Conn, 4096), closed: make(chan struct{}), release: release}
		server := &http.Server{Handler: s.handler(held), ReadHeaderTimeout: headWait}
		guarded := s.Guard(server, s, nil)
		go func() { _ = server.Serve(guarded) }()
		test(s)
		release()
		for _, conn := range s.clients {
			_ = conn.Close()
		}
		time.Sleep(time.Minute)
		_ = server.Close()
		synctest.Wait()
		if p := &s.places; len(p.in[lobby])+len(p.in[hall])+len(p.in[inside])+len(p.networks)+len(p.parties) > 0 {
			t.Errorf("%d, %d and %d places are still held, for %d networks and %d parties", len(p.in[lobby]), len(p.in[hall]), len(p.in[inside]), len(p.networks), len(p.parties))
		}
	})
}

type pipeFrom struct {
	net.Conn
	host byte
}

func (p pipeFrom) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, p.host)} }

// client has the status of its latest answer, or -1 once the server has closed its connection with none.
type client struct {
	net.Conn
	status     atomic.Int32
	retryAfter atomic.Bool
}

func (s *site) connect(n int, host byte, sent string) (all []*client) {
	for range n {
		ours, theirs := net.Pipe()
		c := &client{Conn: ours}
		all, s.clients = append(all, c), append(s.clients, ours)
		s.arrivals <- pipeFrom{theirs, host}
		go func() {
			for answers := bufio.NewReader(c); ; {
				answer, err := http.ReadResponse(answers, nil)
				if err != nil {
					c.status.CompareAndSwap(0, -1)
					return
				}
				_ = answer.Body.Close()
				c.retryAfter.Store(answer.Header.Get("Retry-After") != "")
				c.status.Store(int32(answer.StatusCode))
			}
		}()
		c.send(sent)
	}
	synctest.Wait()
	return all
}

func (c *client) send(sent string) {
	if sent != "" {
		go func() { _, _ = io.WriteString(c, sent) }()
	}
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: test\r\n\r\n" }

func expect(t *testing.T, what string, clients []*client, want map[int32]int) {
	t.Helper()
	synctest.Wait()
	got := map[int32]int{}
	for _, c := range clients {
		got[c.status.Load()]++
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: the statuses are %v, want %v", what, got, want)
	}
}

func TestASilentFloodClosesOnlyItsOwnConnections(t *testing.T) {
	withSite(t, func(s *site) {
		early := s.connect(1, 2, "")
		slow := s.connect(1, 1, "POST /deliver/a HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\n{")
		flood := s.connect(2*lobbyPlaces, 1, "")
		fresh := s.connect(1, 1, get("/deliver/a"))
		time.Sleep(2 * grace)
		early[0].send(get("/deliver/a"))
		slow[0].send("}")
		expect(t, "senders", slices.Concat(early, slow, fresh), map[int32]int{200: 3})
		expect(t, "the oldest of the flood", flood[:lobbyPlaces], map[int32]int{-1: lobbyPlaces})
	})
}

func TestHeadersThatNeverEndHoldUpNoOtherNetwork(t *testing.T) {
	withSite(t, func(s *site) {
		flood := s.connect(hallShare+10, 1, "GET / HTTP/1.1\r\nX: ")
		expect(t, "another network", s.connect(1, 2, get("/call/a")), map[int32]int{200: 1})
		same := s.connect(1, 1, get("/call/a"))
		time.Sleep(grace + 2*lookAgain)
		expect(t, "the same network", same, map[int32]int{200: 1})
		expect(t, "the flood", flood, map[int32]int{-1: 11, 0: hallShare - 1})
	})
}

func TestFewLongHeadersAreReadAtOnce(t *testing.T) {
	withSite(t, func(s *site) {
		long := "GET /call/a/hold HTTP/1.1\r\nHost: test\r\nX: " + strings.Repeat("x", 2*usualHead) + "\r\n\r\n"
		all := s.connect(20, 1, long)
		if held, waiting := s.longHeads.Load(); held != 8 || waiting != 12 {
			t.Errorf("%d are read, and %d wait", held, waiting)
		}
		s.release()
		expect(t, "in turn", all, map[int32]int{200: 20})
	})
}

func TestABurstThatWaitsForASlowDatabaseLosesNoConnection(t *testing.T) {
	withSite(t, func(s *site) {
		burst := s.connect(2*hallPlaces, 1, get("/deliver/a?slow"))
		time.Sleep(15 * time.Second)
		expect(t, "the burst", burst, map[int32]int{200: len(burst)})
	})
}

func TestAnOwnersExcessOfCallsIsRefusedWhileTheirDeliveriesAndOthersAreServed(t *testing.T) {
	withSite(t, func(s *site) {
		within, excess := s.connect(share, 1, get("/call/a/hold")), s.connect(5, 1, get("/call/a/hold"))
		others := slices.Concat(s.connect(1, 1, get("/deliver/a")), s.connect(1, 1, get("/call/b")))
		expect(t, "others", others, map[int32]int{200: 2})
		time.Sleep(callPatience)
		if expect(t, "the excess", excess, map[int32]int{503: 5}); !excess[0].retryAfter.Load() {
			t.Error("a refusal has no Retry-After")
		}
		s.release()
		expect(t, "the rest", within, map[int32]int{200: share})
	})
}

func TestDeliveriesAreRefusedOnlyIfAnotherOwnerMayBeBehindThem(t *testing.T) {
	// The 50 that have waited longest are refused, and then so are the 50 that were behind them.
	const burst = share + hallShare + 50
	for other, want := range map[string]map[int32]int{"a": {200: burst}, "a-team": {200: burst}, "b": {200: burst - 100, 503: 100}} {
		withSite(t, func(s *site) {
			_ = s.connect(1, 1, get("/call/"+other))[0].Close()
			all := s.connect(burst, 1, get("/deliver/a/hold"))
			time.Sleep(2 * grace)
			s.release()
			time.Sleep(4 * idleGrace)
			expect(t, "after a call of "+other, all, want)
		})
	}
}

func TestAnExcessThatIsStuckIsRefusedAtOnceAndHoldsUpNobody(t *testing.T) {
	withSite(t, func(s *site) {
		_ = s.connect(1, 1, get("/call/b"))[0].Close()
		s.connect(share+hallShare+1, 1, get("/deliver/a/hold"))
		time.Sleep(grace + 2*lookAgain)
		expect(t, "more of the excess", s.connect(100, 1, get("/deliver/a/hold")), map[int32]int{503: 100})
		expect(t, "another owner", s.connect(1, 1, get("/deliver/b")), map[int32]int{200: 1})
	})
}

func TestIdleAndUnsignedConnectionsGiveWay(t *testing.T) {
	for sent, wait := range map[string]time.Duration{
		get("/deliver/a"): idleGrace, "POST /deliver/a HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\n": unsignedGrace,
	} {
		withSite(t, func(s *site) {
			s.connect(share, 1, sent)
			next := s.connect(1, 1, get("/deliver/a"))
			time.Sleep(wait - lookAgain)
			expect(t, "in their grace", next, map[int32]int{0: 1})
			time.Sleep(2 * lookAgain)
			expect(t, "after it", next, map[int32]int{200: 1})
		})
	}
}

func TestWaitingWorkersKeepOutNoHeartbeatDeliveryOrPage(t *testing.T) {
	const defaultPlaces = 1280
	for workers, refused := range map[int]int{1000: 0, 1200: 1200 - (defaultPlaces - keptForModest)} {
		withSite(t, func(s *site) {
			s.places.most = defaultPlaces
			s.connect(1, 1, get("/call/b/hold"))
			board := s.connect(1, 1, get("/call/a/hold"))
			waiting := s.connect(workers, 1, get("/call/a/hold"))
			time.Sleep(grace)
			for range 3 { // each round leaves its connections idle
				beats := slices.Concat(s.connect(150, 1, get("/call/a")), s.connect(50, 1, get("/deliver/a")), s.connect(1, 1, get("/health/z")))
				time.Sleep(callPatience + lookAgain)
				expect(t, "brief requests", beats, map[int32]int{200: len(beats)})
			}
			s.release()
			want := map[int32]int{200: workers + 1}
			if refused > 0 { // the board and the other owner hold two places
				want = map[int32]int{200: workers - refused - 1, 503: refused + 2}
			}
			expect(t, "those that waited", slices.Concat(board, waiting), want)
		})
	}
}

func TestAModestOwnersIdleConnectionsGiveWayToTheirOwn(t *testing.T) {
	for _, path := range []string{"/deliver/b", "/call/b/hold"} {
		withSite(t, func(s *site) {
			s.connect(share, 1, get("/call/a/hold"))
			s.connect(modest, 1, get(strings.TrimSuffix(path, "/hold")))
			next := s.connect(1, 1, get(path))
			time.Sleep(callPatience + grace)
			s.release()
			expect(t, path, next, map[int32]int{200: 1})
		})
	}
}

func TestADeliveryThatWaitsForUsIsNotCutAsUnsigned(t *testing.T) {
	withSite(t, func(s *site) {
		all := s.connect(share+1, 1, get("/deliver/a/late"))
		time.Sleep(2 * unsignedGrace)
		s.release()
		time.Sleep(2 * idleGrace)
		expect(t, "the deliveries", all, map[int32]int{200: share + 1})
	})
}

func TestEachRequestOnOneConnectionOfHTTP2HasAPlace(t *testing.T) {
	d := newDoor()
	held, release := context.WithCancel(t.Context())
	var admitted, requests sync.WaitGroup
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.handler(held)(w, r)
		admitted.Done()
		<-held.Done()
	}))
	s.EnableHTTP2, s.Listener = true, d.Guard(s.Config, s.Listener, nil)
	s.StartTLS()
	defer s.Close()
	for range 5 {
		admitted.Add(1)
		requests.Go(func() {
			r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/call/a", nil)
			if answer, err := s.Client().Do(r); err != nil || answer.Body.Close() != nil || answer.Proto != "HTTP/2.0" {
				t.Errorf("got %v, %v", answer, err)
			}
		})
		admitted.Wait()
	}
	if used, _ := d.places.load(inside); used != 5.0/testPlaces {
		t.Errorf("%v places are held", used*testPlaces)
	}
	release()
	requests.Wait()
}
