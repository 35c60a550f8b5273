// Package syncx holds small tools for concurrent work: sequences that keep their
// order, a shared call, a budget of memory, and sleeps that a context cuts short.
package syncx

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
)

// Values yields a slice's items, and never fails.
func Values[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Collect gathers a sequence, up to its first error.
func Collect[T any](seq iter.Seq2[T, error]) (items []T, err error) {
	for item, err := range seq {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// Merge yields the items of sorted sequences in order. It ends with the first error.
func Merge[T any](sources []iter.Seq2[T, error], compare func(a, b T) int) iter.Seq2[T, error] {
	if len(sources) == 1 {
		return sources[0]
	}
	return func(yield func(T, error) bool) {
		cursors := make([]Cursor[T], len(sources))
		for i, source := range sources {
			next, stop := iter.Pull2(source)
			defer stop()
			cursors[i] = func() (T, bool, error) {
				item, err, ok := next()
				return item, ok, err
			}
		}
		MergeCursors(cursors, compare)(yield)
	}
}

// A Cursor gives the next item, if there is one. It costs less for each than pulling from a sequence.
type Cursor[T any] func() (item T, ok bool, err error)

// MergeCursors is Merge for cursors. Of equal items, the earlier cursor's come first.
func MergeCursors[T any](cursors []Cursor[T], compare func(a, b T) int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		heads := make([]T, len(cursors))
		var queue []int // the cursors that have a head, the least last
		advance := func(i int) bool {
			item, ok, err := cursors[i]()
			if err != nil {
				yield(item, err)
			} else if ok {
				at, _ := slices.BinarySearchFunc(queue, item, func(other int, item T) int { return cmp.Or(compare(item, heads[other]), i-other) })
				heads[i], queue = item, slices.Insert(queue, at, i)
			}
			return err == nil
		}
		for i := range cursors {
			if !advance(i) {
				return
			}
		}
		for len(queue) > 0 {
			least := queue[len(queue)-1]
			queue = queue[:len(queue)-1]
			if !yield(heads[least], nil) || !advance(least) {
				return
			}
		}
	}
}

// MapInOrder yields work's result for each item, in order, working on up to ahead
// items at once. It ends with the first error, and leaves no goroutine behind.
// items is made with a context that ends when its results are no longer wanted.
func MapInOrder[In, Out any](ctx context.Context, ahead int, items func(context.Context) iter.Seq2[In, error], work func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	type job struct {
		done chan struct{}
		out  Out
		err  error
	}
	return func(yield func(Out, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		jobs, complete := make(chan *job, max(ahead-1, 0)), false
		running.Go(func() {
			defer close(jobs)
			for item, err := range items(ctx) {
				j := &job{done: make(chan struct{}), err: err}
				select {
				case jobs <- j:
				case <-ctx.Done():
					return
				}
				running.Go(func() {
					defer close(j.done)
					if j.err == nil {
						j.out, j.err = work(ctx, item)
					}
				})
			}
			complete = true
		})
		for j := range jobs {
			if <-j.done; !yield(j.out, j.err) || j.err != nil {
				return
			}
		}
		if !complete {
			var none Out
			yield(none, ctx.Err())
		}
	}
}
