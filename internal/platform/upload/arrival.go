package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

// arrival is a body on its way in.
type arrival struct {
	plain, gzipped flight.Spool
	// places gives back those that it took.
	places []func()
}

func (bs Reader) newArrival(ownerID string) *arrival {
	bs.Company.Calls(ownerID)
	return &arrival{plain: bs.Spool(ownerID), gzipped: bs.Spool(ownerID)}
}

// fill reads r, whose length is size or, if that is negative, unknown. It waits
// for the key's place before it takes more than flight.Usual.
func (a *arrival) fill(ctx context.Context, s *flight.Spool, r io.Reader, size int64, places *limit.Turns, key string) error {
	if err := s.Fill(r, size, flight.Usual); err != nil || s.Size() < flight.Usual {
		return readFault(err)
	}
	leave, err := flight.Wait(ctx, places, key, 1)
	if err != nil {
		return err
	}
	a.places = append(a.places, leave)
	if err = s.Fill(r, -1, Max-flight.Usual+1); s.Size() > Max {
		return errTooLarge
	}
	return readFault(err)
}

// readFault tells a failure of our disk from a body that broke off.
func readFault(err error) error {
	if _, ours := errors.AsType[*fs.PathError](err); ours {
		return &fault.Error{
			Code: fault.Unavailable, Message: "the server has no room for a large body", RetryAfter: time.Minute,
			Cause: fmt.Errorf("spool a large body: %w", err),
		}
	}
	if err != nil {
		return fault.Invalid("body", "it broke off, or its gzip is damaged")
	}
	return nil
}

// load ends the arrival. Unless that failed, it returns the body in memory, which it reserves if need be.
func (a *arrival) load(failure error, reserve func(size int64) (release func(), err error)) (b Body, err error) {
	defer func() {
		for _, leave := range a.places {
			leave()
		}
	}()
	b.from, b.Release = a, a.discard
	if failure == nil && (a.plain.OnDisk() || a.gzipped.OnDisk()) {
		var release func()
		if release, failure = reserve(a.plain.Size() + a.gzipped.Size()); failure == nil {
			b.Release = func() {
				a.discard()
				release()
			}
		}
	}
	if failure == nil {
		b.Plain, failure = a.plain.Bytes()
	}
	if failure != nil {
		b.Release()
		return Body{}, failure
	}
	return b, nil
}

func (a *arrival) discard() {
	a.plain.Discard()
	a.gzipped.Discard()
}
