package door

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync/atomic"
	"time"
)

const (
	// usualHead is how much of a request's headers is read with no place among the long ones.
	usualHead = 16 << 10
	// tlsSlack is for a handshake, and for the part of a body that shares a record with the headers.
	tlsSlack = 24 << 10
	// headWait is how long a connection may take to send its first byte, and may wait for that place.
	headWait = 10 * time.Second
	// lastLook is how long a silent connection is read once more before it is closed.
	lastLook = 10 * time.Millisecond
)

// Guard bounds a server's connections. s must serve the listener that it
// returns, which speaks TLS if secure is set.
func (d *Door) Guard(s *http.Server, plain net.Listener, secure *tls.Config) net.Listener {
	l := &listener{Listener: plain, door: d, usualHead: usualHead, spoken: make(chan net.Conn), failed: make(chan error)}
	l.life, l.end = context.WithCancel(context.Background())
	s.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, beneath(conn))
	}
	s.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateActive || state == http.StateIdle { // it is active once its headers have all come
			beneath(conn).setActive(state == http.StateActive)
		}
	}
	// Shutdown would wait five seconds for each that has yet to send its headers, although it serves no request that comes so late.
	s.RegisterOnShutdown(d.places.cutUnbegun)
	if secure != nil {
		l.usualHead += tlsSlack
	}
	leaveSilentInKernel(plain)
	go l.acceptAll()
	if secure != nil {
		return tls.NewListener(l, secure)
	}
	return l
}

type connectionKey struct{}

// connectionOf returns nil for a request that came through no Guard.
func connectionOf(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}

func beneath(conn net.Conn) *connection {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*connection)
}

// listener gives the server only connections that have sent something, and have a place in the hall.
type listener struct {
	net.Listener
	door      *Door
	usualHead int64
	spoken    chan net.Conn
	failed    chan error
	life      context.Context
	end       context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.spoken:
		return conn, nil
	case err := <-l.failed:
		return nil, err
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.end()
	return l.Listener.Close()
}

func (l *listener) acceptAll() {
	for l.life.Err() == nil {
		conn, err := l.Listener.Accept()
		if err != nil {
			select {
			case l.failed <- err: // the server decides whether to go on, and how soon
			case <-l.life.Done():
			}
			continue
		}
		c := &connection{Conn: conn, from: l, closed: make(chan struct{})}
		c.conn = c
		_ = c.SetReadDeadline(time.Now().Add(headWait))
		l.door.places.arrive(&c.seat, networkOf(conn.RemoteAddr())) // meanwhile the rest wait in the kernel's queue
		go l.usher(c)
	}
}

// usher waits for a connection's first byte, and then for its place.
func (l *listener) usher(c *connection) {
	defer context.AfterFunc(l.life, func() { _ = c.Close() })()
	_, err := c.Conn.Read(c.first[:])
	if errors.Is(err, os.ErrDeadlineExceeded) { // on a busy machine it may have spoken long ago
		_ = c.SetReadDeadline(time.Now().Add(lastLook))
		_, err = c.Conn.Read(c.first[:])
	}
	if err != nil || !<-l.door.places.knock(&c.seat) {
		_ = c.Close()
		return
	}
	_ = c.SetReadDeadline(time.Time{})
	select {
	case l.spoken <- c:
	case <-l.life.Done():
		_ = c.Close()
	}
}

// networkOf is who shares places: one address, or one IPv6 network, since a single host may have all of that.
func networkOf(addr net.Addr) netip.Addr {
	tcp, _ := addr.(*net.TCPAddr)
	ip := tcp.AddrPort().Addr().Unmap()
	if ip.Is6() {
		return netip.PrefixFrom(ip, 64).Masked().Addr()
	}
	return ip
}

type connection struct {
	net.Conn
	seat
	from *listener
	// first is the byte that usher read.
	first    [1]byte
	replayed bool
	// head is how much has come of a request that is not yet active.
	head atomic.Int64
	// long gives back its place among those with long headers.
	long atomic.Pointer[func()]
	// checked is set once it has been spared, and shared while a request of HTTP/2 uses its seat.
	active, checked, shared atomic.Bool
	// lent is set once a call on it has found no place among its owner's.
	lent atomic.Bool
	// readFor is how long the reads of an unproven request have taken, but for the one that began at readingSince.
	readFor, readingSince atomic.Int64
	// reading is set while it is the client that we wait for, and served once a request has ended or been refused.
	reading, served atomic.Bool

	closing atomic.Bool
	closed  chan struct{}
}

func (c *connection) Read(p []byte) (n int, err error) {
	if !c.replayed && len(p) > 0 {
		c.replayed = true
		return copy(p, c.first[:]), nil
	}
	if len(p) > 1 { // the server asks for one byte to learn whether the client has left
		if !c.proven.Load() {
			began := c.from.door.places.age()
			c.readingSince.Store(began)
			defer func() { c.readFor.Add(c.from.door.places.age() - began) }()
		}
		c.reading.Store(true)
		defer c.reading.Store(false)
	}
	if c.head.Load() > c.from.usualHead && c.long.Load() == nil {
		if err := c.waitAsLong(); err != nil {
			return 0, err
		}
	}
	n, err = c.Conn.Read(p)
	if !c.active.Load() {
		c.head.Add(int64(n))
		c.stirred()
	}
	return n, err
}

// keptUsWaiting leaves out the time in which an unproven request waited for us, as a large body does for its turn.
func (c *connection) keptUsWaiting(age int64) time.Duration {
	total := c.readFor.Load()
	if c.reading.Load() {
		total += age - c.readingSince.Load()
	}
	return time.Duration(total)
}

// waitAsLong leaves the rest of long headers unread until few others are in memory.
func (c *connection) waitAsLong() error {
	ctx, cancel := context.WithTimeout(context.Background(), headWait)
	defer cancel()
	go func() {
		select {
		case <-c.closed:
			cancel()
		case <-ctx.Done():
		}
	}()
	leave, err := c.from.door.longHeads.Take(ctx, networkOf(c.RemoteAddr()).String(), 1)
	if err != nil {
		return os.ErrDeadlineExceeded
	}
	if c.long.Store(&leave); c.closing.Load() {
		c.leaveLong()
	}
	return nil
}

func (c *connection) leaveLong() {
	if leave := c.long.Swap(nil); leave != nil {
		(*leave)()
	}
}

func (c *connection) setActive(active bool) {
	c.head.Store(0)
	c.readFor.Store(0)
	if !active {
		c.leaveLong()
		c.served.Store(true)
		c.stirred()
	}
	c.active.Store(active)
}

func (c *connection) stirred() { c.idleSince.Store(c.from.door.places.age()) }

// CloseWrite lets the server finish an answer to a client that is still sending.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *connection) Close() error {
	if !c.closing.Swap(true) {
		close(c.closed)
		c.leaveLong()
		defer c.from.door.places.leave(&c.seat)
	}
	return c.Conn.Close()
}
