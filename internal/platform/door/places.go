package door

import (
	"cmp"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A connection passes through three rooms, each with a bound of its own.
type room int

const (
	outside room = iota
	// lobby has those that the HTTP server has not seen, and that so cost a few kilobytes.
	lobby
	// hall has those that have named no owner, and those that wait for a place of their owner's.
	hall
	// inside has those that count against an owner.
	inside
	rooms
)

const (
	lobbyPlaces = 512
	// One network never fills the hall.
	hallPlaces, hallShare = 384, 320
	// An owner's calls, and their deliveries, are modest while they hold fewer places than this.
	modest = 32
	// So many places inside are kept for the modest, and so many of those for their deliveries.
	keptForModest, keptForDeliveries = 192, 64
	// So many of a party that is stuck still wait, until its excess has paused for stuckFor.
	waitingWhenStuck, stuckFor = 8, time.Second

	// A connection is closed only to make room, and only once it has been so long
	// silent in the lobby, in the hall, idle inside, or inside and sending what has had no signature checked.
	silentGrace, grace, idleGrace, unsignedGrace = 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 5 * time.Second
	// lookAgain is how soon those who wait look for a grace that has ended.
	lookAgain = 10 * time.Millisecond
	// A grace also lasts so many of those looks, each of which queues for a core. So on a
	// server that is far behind, nobody is closed for time that they spent waiting for us.
	leastLooks = 5
)

// places is where a server's connections are.
type places struct {
	// most is how many may be inside.
	most   int
	began  time.Time
	closed prometheus.Counter
	// personOf is who an owner counts against.
	personOf func(ownerID string) string
	// crowded is set while any wait for a place inside.
	crowded atomic.Bool

	mu       sync.Mutex
	in       [rooms][]*seat
	networks map[netip.Addr]*network
	parties  map[party]*holding
	// knocking is those in the lobby that have spoken, and waiting is those in the hall that have named an owner.
	knocking, waiting []*seat
	looking           bool
	looks             int
	// callers is the owners who have called since the start.
	callers map[string]struct{}
}

// network counts its connections in each room.
type network struct {
	addr netip.Addr
	in   [rooms]int
}

// party is an owner's requests of one kind. Kinds count apart, so that waiting
// workers keep out neither the work that they wait for nor the calls that finish it.
type party struct {
	ownerID string
	kind    kind
}

type kind int

const (
	calls kind = iota
	deliveries
	// briefCalls found no place among calls, and may not stay.
	briefCalls
)

// holding exists while any seat names its party.
type holding struct {
	party
	seats, inside int
	// stuckUntil is set once its wait has kept others out of the hall. Only a few of it may then wait.
	stuckUntil int64
}

// seat is the place of a connection, or of a further request on one of HTTP/2.
type seat struct {
	conn   *connection // nil for such a request
	proven atomic.Bool
	// placed is its holding while it is inside, so that a further request takes no lock.
	placed atomic.Pointer[holding]
	// These are counted from places.began. Until sparedUntil it is not closed.
	idleSince, sparedUntil atomic.Int64

	room    room
	index   int
	since   moment
	network *network
	holding *holding
	// turn is set while it knocks or waits, and says whether it got in.
	turn chan bool
}

// moment is when a grace began.
type moment struct {
	at    time.Time
	looks int
}

func (p *places) age() int64 { return int64(time.Since(p.began)) }

func (p *places) now() moment { return moment{time.Now(), p.looks} }

func (now moment) isPast(grace time.Duration, since moment) bool {
	return now.looks-since.looks >= leastLooks && now.at.Sub(since.at) >= grace
}

// arrive returns once there was room in the lobby.
func (p *places) arrive(s *seat, from netip.Addr) {
	s.network = &network{addr: from}
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.in[lobby]) >= lobbyPlaces {
		// If most have spoken, the few that have not are no flood.
		if silent := p.oldestOfLargest(lobby, silentGrace, func(s *seat) bool { return s.turn == nil }); silent != nil && len(p.knocking) < lobbyPlaces/2 {
			p.move(silent, outside)
			p.closed.Inc()
			_ = silent.conn.SetReadDeadline(time.Now()) // its usher closes it
			continue
		}
		p.lookSoon()
		p.mu.Unlock()
		time.Sleep(lookAgain)
		p.mu.Lock()
	}
	p.move(s, lobby)
}

// knock asks for a place in the hall.
func (p *places) knock(s *seat) <-chan bool {
	turn := make(chan bool, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.conn.closing.Load() {
		turn <- false
		return turn
	}
	p.move(s, lobby) // it may have spoken at its last look
	s.turn, p.knocking = turn, append(p.knocking, s)
	if p.letIn(); s.turn != nil {
		p.lookSoon()
	}
	return turn
}

// ask seeks a place inside. turn is nil if s has one. crowded is set if it should then give it up after this request.
func (p *places) ask(s *seat, who party) (turn <-chan bool, crowded bool) {
	if h := s.placed.Load(); h != nil && h.party == who && !p.crowded.Load() {
		return nil, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.conn != nil && s.conn.closing.Load() { // nothing would give its place back
		return nil, false
	}
	if who.ownerID != "" {
		p.callers[who.ownerID] = struct{}{}
	}
	if s.room != inside || s.holding.party != who { // a proxy's connection serves one owner after another
		p.move(s, outside)
		s.holding = cmp.Or(p.parties[who], &holding{party: who})
		s.holding.seats++
		p.parties[who] = s.holding
		if !p.fits(s.holding) {
			return p.wait(s), true
		}
		p.move(s, inside)
		p.letIn()
	}
	return nil, len(p.waiting) > 0 && s.holding.inside >= modest
}

func (p *places) wait(s *seat) <-chan bool {
	turn := make(chan bool, 1)
	p.move(s, hall)
	s.turn, p.waiting = turn, append(p.waiting, s)
	p.crowded.Store(true)
	if h := s.holding; p.age() < h.stuckUntil && h.seats-h.inside > waitingWhenStuck {
		p.refuse(s)
	}
	p.letIn() // it may have left a place
	p.lookSoon()
	return turn
}

func (p *places) refuse(s *seat) {
	s.holding.stuckUntil = p.age() + int64(stuckFor)
	p.move(s, outside)
}

// await reports whether s got the place that it asked for.
func (p *places) await(s *seat, turn <-chan bool, patience time.Duration) bool {
	if turn == nil {
		return true
	}
	defer time.AfterFunc(patience, func() { p.giveUp(s) }).Stop()
	return <-turn
}

// giveUp ends a wait, unless that has ended.
func (p *places) giveUp(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.turn != nil {
		p.move(s, outside)
		p.letIn()
	}
}

func (p *places) leave(s *seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.move(s, outside)
	p.letIn()
}

func (p *places) cutUnbegun() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range slices.Clone(p.in[hall]) {
		if s.conn != nil && !s.conn.active.Load() {
			p.cut(s)
		}
	}
}

func (p *places) fits(h *holding) bool {
	free := p.most - len(p.in[inside])
	switch {
	case h.inside >= modest:
		return free > keptForModest
	case h.kind == deliveries:
		return free > 0
	}
	return free > keptForDeliveries
}

// letIn fills the places that are free: those inside in the order of asking, and those in the hall from the network that has the fewest.
func (p *places) letIn() {
	for i := 0; i < len(p.waiting); {
		if s := p.waiting[i]; p.fits(s.holding) {
			p.move(s, inside)
		} else {
			i++
		}
	}
	for len(p.knocking) > 0 && len(p.in[hall]) < hallPlaces {
		next := slices.MinFunc(p.knocking, func(a, b *seat) int { return a.network.in[hall] - b.network.in[hall] })
		if next.network.in[hall] >= hallShare {
			return
		}
		p.move(next, hall)
	}
}

// makeRoom is letIn at the cost of those whose grace has ended. It comes back while any are left waiting.
func (p *places) makeRoom() {
	for p.letIn(); len(p.waiting) > 0 && p.closeOneInside(); {
		p.letIn()
	}
	for len(p.knocking) > 0 && p.clearOneFromHall() {
		p.letIn()
	}
	if len(p.waiting)+len(p.knocking) > 0 {
		p.lookSoon()
	}
}

func (p *places) lookSoon() {
	if p.looking {
		return
	}
	p.looking = true
	time.AfterFunc(lookAgain, func() {
		runtime.Gosched() // a timer would else go ahead of the connections that are ready
		p.mu.Lock()
		defer p.mu.Unlock()
		p.looking, p.looks = false, p.looks+1
		p.makeRoom()
	})
}

// closeOneInside takes from the party that holds the most. A modest one loses a connection only
// to one of its own that waits, or to another party that is modest.
func (p *places) closeOneInside() bool {
	now := p.now()
	age := p.age()
	modestWaits := slices.ContainsFunc(p.waiting, func(s *seat) bool { return s.holding.inside < modest })
	var found *seat
	for _, s := range p.in[inside] {
		if h := s.holding; s.conn == nil || s.sparedUntil.Load() > age || h.inside <= modest && h.seats == h.inside && !modestWaits {
			continue
		}
		idle := !s.conn.active.Load() && s.idleSince.Load() <= age-int64(idleGrace)
		if !idle && (s.proven.Load() || !now.isPast(unsignedGrace, s.since) || s.conn.keptUsWaiting(age) < unsignedGrace) {
			continue
		}
		if found == nil || cmp.Or(cmp.Compare(s.holding.inside, found.holding.inside), cmp.Compare(found.idleSince.Load(), s.idleSince.Load())) > 0 {
			found = s
		}
	}
	if found == nil {
		return false
	}
	p.cut(found)
	return true
}

// clearOneFromHall closes a stranger's connection, or refuses a request that waits.
// A sole person's deliveries are in nobody's way, so they stay, and the rest wait unread.
func (p *places) clearOneFromHall() bool {
	full, now, several := len(p.in[hall]) >= hallPlaces, p.now(), p.severalHaveCalled()
	s := p.oldestOfLargest(hall, grace, func(s *seat) bool {
		switch {
		case !full && s.network.in[hall] < hallShare:
			return false
		case s.turn != nil:
			return several || s.holding.kind != deliveries
		}
		// A first request that has come whole is waiting for us.
		return !s.proven.Load() && (s.conn.reading.Load() || s.conn.served.Load()) || now.isPast(unsignedGrace, s.since)
	})
	switch {
	case s == nil:
		return false
	case s.turn != nil:
		p.refuse(s)
	default:
		p.cut(s)
	}
	return true
}

// severalHaveCalled asks each time, since it may take a moment until a new team is known as its person's.
func (p *places) severalHaveCalled() bool {
	var first string
	for ownerID := range p.callers {
		person := p.personOf(ownerID)
		if first = cmp.Or(first, person); person != first {
			return true
		}
	}
	return false
}

// oldestOfLargest picks, of those that may go, from the network that has the most in the room. It
// returns nil while that one's grace lasts, so that a flood never costs a smaller network a connection.
func (p *places) oldestOfLargest(r room, grace time.Duration, mayGo func(*seat) bool) (found *seat) {
	age := p.age()
	for _, s := range p.in[r] {
		if s.sparedUntil.Load() <= age && mayGo(s) && (found == nil || cmp.Or(cmp.Compare(s.network.in[r], found.network.in[r]), found.since.at.Compare(s.since.at)) > 0) {
			found = s
		}
	}
	if found == nil || !p.now().isPast(grace, found.since) {
		return nil
	}
	return found
}

func (p *places) cut(s *seat) {
	if !s.proven.Load() {
		p.closed.Inc()
	}
	p.move(s, outside)
	go func() { _ = s.conn.Close() }() // that waits for its reader, and takes the lock
}

// move keeps every count, and ends any wait.
func (p *places) move(s *seat, to room) {
	if s.turn != nil {
		line := &p.waiting
		if s.room == lobby {
			line = &p.knocking
		}
		i := slices.Index(*line, s)
		*line = slices.Delete(*line, i, i+1)
		s.turn <- to != outside
		s.turn = nil
		p.crowded.Store(len(p.waiting) > 0)
	}
	if s.room != outside {
		all := p.in[s.room]
		last := all[len(all)-1]
		all[s.index], last.index = last, s.index
		all[len(all)-1], p.in[s.room] = nil, all[:len(all)-1]
		p.count(s, -1)
	}
	if s.room, s.since = to, p.now(); to != outside {
		s.index, p.in[to] = len(p.in[to]), append(p.in[to], s)
		s.network = cmp.Or(p.networks[s.network.addr], s.network)
		p.count(s, 1)
	} else if h := s.holding; h != nil {
		if s.holding, h.seats = nil, h.seats-1; h.seats == 0 {
			delete(p.parties, h.party)
		}
	}
}

func (p *places) count(s *seat, n int) {
	if s.room == inside {
		if s.holding.inside += n; n > 0 {
			s.placed.Store(s.holding)
		} else {
			s.placed.Store(nil)
		}
	}
	if s.network.in[s.room] += n; s.network.in == [rooms]int{} {
		delete(p.networks, s.network.addr)
	} else {
		p.networks[s.network.addr] = s.network
	}
}

// load returns how full a room is, and how many wait to get in.
func (p *places) load(r room) (used float64, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r == hall {
		return float64(len(p.in[hall])) / hallPlaces, len(p.knocking)
	}
	return float64(len(p.in[inside])) / float64(p.most), len(p.waiting)
}
