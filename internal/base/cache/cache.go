// Package cache keeps immutable things that were costly to fetch, within a
// budget of bytes, and lets concurrent callers share one fetch.
package cache

import (
	"container/list"
	"context"
	"sync"
)

// itemOverhead is roughly what an item costs beyond its value.
const itemOverhead = 256

// A Cache evicts the least recently used first. It is safe for concurrent use.
type Cache struct {
	limit int64

	mu      sync.Mutex
	used    int64
	order   list.List // of *item, most recent first
	items   map[any]*list.Element
	loading map[any]chan struct{}
}

type item struct {
	key, value any
	size       int64
}

// New returns a cache that holds about limit bytes.
func New(limit int64) *Cache {
	return &Cache{limit: limit, items: map[any]*list.Element{}, loading: map[any]chan struct{}{}}
}

// Limit returns the cache's budget in bytes.
func (c *Cache) Limit() int64 { return c.limit }

// Get returns the value under key, if it is held.
func Get[T any](c *Cache, key any) (value T, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.items[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	value, ok = element.Value.(*item).value.(T)
	return value, ok
}

// Put holds a value of the given size, unless it would take over half the cache.
func (c *Cache) Put(key, value any, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	added := &item{key, value, int64(size) + itemOverhead}
	if _, held := c.items[key]; held || added.size > c.limit/2 {
		return
	}
	c.items[key] = c.order.PushFront(added)
	for c.used += added.size; c.used > c.limit; {
		oldest := c.order.Remove(c.order.Back()).(*item)
		delete(c.items, oldest.key)
		c.used -= oldest.size
	}
}

// Load returns the value under key, calling load if it is not held. A caller
// that finds a load under way waits for it. Errors are not shared or kept, so
// one caller's cancellation never fails another.
func Load[T any](ctx context.Context, c *Cache, key any, load func() (T, int, error)) (T, error) {
	if value, ok := Get[T](c, key); ok {
		return value, nil
	}
	c.mu.Lock()
	done, underWay := c.loading[key]
	if !underWay {
		done = make(chan struct{})
		c.loading[key] = done
		defer func() {
			c.mu.Lock()
			delete(c.loading, key)
			c.mu.Unlock()
			close(done)
		}()
	}
	c.mu.Unlock()
	if underWay {
		select {
		case <-done:
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		}
	}
	if value, ok := Get[T](c, key); ok {
		return value, nil
	}
	value, size, err := load()
	if err == nil {
		c.Put(key, value, size)
	}
	return value, err
}
