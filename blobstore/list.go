package blobstore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
)

const (
	pageSize = 1000
	// A listing runs ahead of its reader by at most so many parts, each of at
	// most so many pages.
	partsAhead = 64
	pagesAhead = 4
	// lastRune sorts after every other character that a cloud key can hold.
	lastRune = "\U0010FFFF"
)

// ListOptions narrow a listing or speed it up. Names are relative to the store.
type ListOptions struct {
	// Prefix keeps the names that start with it. It need not end at a slash.
	Prefix string
	// After keeps the names that sort after it.
	After string
	// Limit, if positive, stops the listing after so many objects, and no more
	// than that are asked for.
	Limit int
	// Skip leaves out the names that start with one of these prefixes. What lies
	// before and after each is asked for at once, so what is under it adds no page.
	Skip []string
	// Splits returns names at which the listing can be cut into parts that are
	// listed in parallel. Each name ends a part, so names 1,000 objects apart, or
	// a little under a multiple of that, waste least. Any names give the same result.
	//
	// It is called at most once, beside the first request, and may block: the
	// listing never waits for it, and may end before it returns.
	Splits func() []string
}

// List yields the objects in the store and its subfolders, in byte order of
// their names. An error ends the listing, and means that it is incomplete.
// Folder markers, whose names end in a slash, are left out.
func (s *Store) List(ctx context.Context, opts ListOptions) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		l := s.newListing(opts)
		defer l.workers.Wait()
		defer cancel()
		batches := make(chan []Object)
		var err error
		l.workers.Go(func() {
			defer close(batches)
			err = l.run(ctx, batches)
		})
		for batch := range batches {
			for _, obj := range batch {
				if !yield(obj, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Object{}, s.fail("list", opts.Prefix, err))
		}
	}
}

// pageQuery asks a backend for keys that start with prefix. It may use after,
// before and skip to save work; the listing applies them again.
type pageQuery struct {
	prefix        string
	after, before string // exclusive bounds; empty for none
	skip          []string
	limit         int
	cursor        any // from the previous page, or nil
}

// page holds objects under their whole keys, in order.
type page struct {
	objects []Object
	cursor  any // nil on the last page
}

func hasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(key, p) })
}

// A part is a range of keys that is listed page by page.
type part struct {
	pageQuery
	last    string     // the greatest key seen
	batches [][]Object // listed and not yet given out
	busy    bool
	done    bool
	err     error
}

// A listing is a series of parts that do not overlap. Only run touches them.
type listing struct {
	store   *Store
	opts    ListOptions
	parts   []*part
	found   int
	workers sync.WaitGroup
}

func (s *Store) newListing(opts ListOptions) *listing {
	l := &listing{store: s, opts: opts}
	whole := pageQuery{prefix: s.prefix + opts.Prefix}
	if opts.After != "" && opts.After >= opts.Prefix {
		if !strings.HasPrefix(opts.After, opts.Prefix) {
			return l
		}
		whole.after = s.prefix + opts.After
	}
	for _, skip := range opts.Skip {
		if strings.HasPrefix(opts.Prefix, skip) {
			return l
		}
		if strings.HasPrefix(skip, opts.Prefix) {
			whole.skip = append(whole.skip, s.prefix+skip)
		}
	}
	slices.Sort(whole.skip)
	if s.backend.seeks() {
		for _, skip := range whole.skip {
			if whole.after < skip {
				before := whole
				before.before = skip
				l.parts = append(l.parts, &part{pageQuery: before})
			}
			whole.after = max(whole.after, skip+lastRune)
		}
	}
	l.parts = append(l.parts, &part{pageQuery: whole})
	return l
}

type fetched struct {
	part *part
	page page
	err  error
}

// run sends the listing's objects to out, in order.
func (l *listing) run(ctx context.Context, out chan<- []Object) error {
	splits := make(chan []string, 1)
	if l.opts.Splits != nil && l.opts.Limit <= 0 {
		go func() { splits <- l.opts.Splits() }()
	}
	results := make(chan fetched)
	for len(l.parts) > 0 {
		head := l.parts[0]
		var ready chan<- []Object
		var batch []Object
		switch {
		case len(head.batches) > 0:
			ready, batch = out, head.batches[0]
		case head.err != nil:
			return head.err
		case l.full():
			return nil
		case head.done:
			l.parts = l.parts[1:]
			continue
		}
		l.fetchMore(ctx, results)
		select {
		case ready <- batch:
			head.batches[0] = nil
			head.batches = head.batches[1:]
		case r := <-results:
			l.take(r)
		case names := <-splits:
			if l.store.backend.seeks() {
				l.split(names)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (l *listing) full() bool { return l.opts.Limit > 0 && l.found >= l.opts.Limit }

// fetchMore asks for the next page of every part that has room for one.
func (l *listing) fetchMore(ctx context.Context, results chan<- fetched) {
	ahead, limit := partsAhead, pageSize
	if l.opts.Limit > 0 {
		ahead, limit = 1, min(l.opts.Limit-l.found, pageSize)
	}
	for _, p := range l.parts[:min(ahead, len(l.parts))] {
		if p.busy || p.done || len(p.batches) >= pagesAhead || l.full() {
			continue
		}
		p.busy, p.limit = true, limit
		if p.cursor != nil && !l.store.backend.seeks() {
			p.limit = pageSize // It may be wading through names before After.
		}
		query := p.pageQuery
		l.workers.Go(func() {
			r := fetched{part: p}
			r.err = l.store.do(ctx, func(a *attempt) (err error) {
				r.page, err = l.store.backend.list(a.ctx, query)
				return err
			})
			select {
			case results <- r:
			case <-ctx.Done():
			}
		})
	}
}

var errUnordered = errors.New("the store does not list names in order, so files could be missed; use a general purpose bucket")

// take adds a page to its part, keeping only what belongs there.
func (l *listing) take(r fetched) {
	p := r.part
	p.busy, p.cursor, p.err = false, r.page.cursor, r.err
	p.done = p.cursor == nil || p.err != nil
	batch := r.page.objects[:0]
	for _, obj := range r.page.objects {
		key := obj.Name
		if key < p.last {
			p.done, p.err = true, fmt.Errorf("%w (%q came after %q)", errUnordered, key, p.last)
			return
		}
		wanted := key > p.last && key > p.after && (p.before == "" || key < p.before) &&
			strings.HasPrefix(key, p.prefix) && !strings.HasSuffix(key, "/") && !hasAnyPrefix(key, p.skip)
		p.last = key
		if wanted && obj.Version == "" { // Callers would take it for gone.
			p.done, p.err = true, errForeign("a listed object has no ETag or generation")
			return
		}
		if wanted && !l.full() {
			obj.Name = key[len(l.store.prefix):]
			batch = append(batch, obj)
			l.found++
		}
	}
	if p.before != "" && successor(p.last) >= p.before {
		p.done = true
	}
	if len(batch) > 0 {
		p.batches = append(p.batches, batch)
	}
}

// successor returns the first string that sorts after key.
func successor(key string) string { return key + "\x00" }

// split cuts the parts after each name that they have not yet reached.
func (l *listing) split(names []string) {
	names = slices.Sorted(slices.Values(names))
	var parts []*part
	for _, p := range l.parts {
		parts = append(parts, p)
		for _, name := range names {
			key := l.store.prefix + name
			if p.before != "" && successor(key) >= p.before {
				break
			}
			if p.done || key <= max(p.after, p.last) || !strings.HasPrefix(key, p.prefix) || !isPlainText(key) {
				continue
			}
			next := &part{pageQuery: p.pageQuery}
			next.after, next.cursor, p.before = key, nil, successor(key)
			parts = append(parts, next)
			p = next
		}
	}
	l.parts = parts
}

// isPlainText reports whether every store would accept key as a bound.
func isPlainText(key string) bool {
	return !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == '\uFFFD' })
}
