package main

import (
	"context"
	"errors"
	"fmt"
)

// part is one part of the suite subjects.
type part struct {
	name string // as -parts spells it
	run  func(ctx context.Context, b *bench, stampable *corpus) error
}

var parts = []part{
	{"ingest", plainIngest.measure},
	{"debounce", debouncedIngest.measure},
	{"waiting", measureWaiting},
	{"next", measureNext},
}

func (b *bench) measureSubjects(ctx context.Context) error {
	c, err := newStampable()
	if err != nil {
		return err
	}
	var failures []error
	for _, p := range b.parts {
		if err := p.run(ctx, b, c); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
		}
	}
	return errors.Join(failures...)
}
