package worker

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/switchboard/switchboard/internal/platform/signature"
)

// SecretVariable holds the hook's signing secrets, apart by commas or spaces.
const SecretVariable = "SWITCHBOARD_HOOK_SECRET"

const (
	maxHook = 64 << 10
	// remembered is more ids than a hook may be sent while a timestamp stays good.
	remembered = 4096
)

// Listener takes notify hooks. It reads nothing from them: any hook that
// verifies means "look at the queue".
type Listener struct {
	addr    string
	secrets []string
	// rung holds one ring, which stands for all that came since the last look.
	rung     chan struct{}
	server   *http.Server
	log      *slog.Logger
	complain rate.Sometimes

	mu   sync.Mutex
	seen []string
}

// NewListener checks the secrets. It listens once the worker runs.
func NewListener(addr, secrets string) (*Listener, error) {
	l := &Listener{
		addr: addr, secrets: strings.Fields(strings.ReplaceAll(secrets, ",", " ")),
		rung: make(chan struct{}, 1), complain: rate.Sometimes{Interval: time.Minute},
	}
	if len(l.secrets) == 0 {
		return nil, errors.New("--listen needs " + SecretVariable + ", the signing secret that 'switchboard hook add' printed")
	}
	for _, secret := range l.secrets {
		if err := signature.CheckSecret(secret); err != nil {
			return nil, fmt.Errorf("%s: %w", SecretVariable, err)
		}
	}
	return l, nil
}

func (l *Listener) start(log *slog.Logger) error {
	socket, err := net.Listen("tcp", l.addr)
	if err != nil {
		return fmt.Errorf("--listen: %w; give a free address, such as 127.0.0.1:9000", err)
	}
	l.log = log
	l.server = &http.Server{Handler: l, ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second, MaxHeaderBytes: 16 << 10}
	go func() { _ = l.server.Serve(socket) }() // it returns once closed
	log.Info("listening for hooks", "url", "http://"+socket.Addr().String())
	return nil
}

func (l *Listener) close() { _ = l.server.Close() }

func (l *Listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "this URL takes POST", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxHook))
	if err != nil {
		http.Error(w, "the body is too large, or incomplete", http.StatusRequestEntityTooLarge)
		return
	}
	if err := l.verify(r.Header, body); err != nil {
		l.complain.Do(func() { l.log.Warn("refused a hook; more refusals within a minute are not logged", "error", err) })
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	if l.isRepeat(signature.MessageID(r.Header)) {
		w.WriteHeader(http.StatusOK)
		return
	}
	select {
	case l.rung <- struct{}{}:
	default:
	}
	w.WriteHeader(http.StatusAccepted)
}

func (l *Listener) verify(h http.Header, body []byte) (err error) {
	for _, secret := range l.secrets {
		err = signature.Verify(h, secret, time.Now(), body)
		if err == nil {
			break
		}
	}
	return err
}

func (l *Listener) isRepeat(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(l.seen, id) {
		return true
	}
	l.seen = append(l.seen[max(len(l.seen)-remembered+1, 0):], id)
	return false
}
