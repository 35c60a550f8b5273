package invindex

import (
	"context"
	"io"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// maxStagedKeys is the largest key section that shares a staged main object.
	maxStagedKeys = 4 << 20
	// maxStaged is the most that a stage holds. What does not fit is stored at once.
	maxStaged = 24 << 20
)

// A stage holds objects that have been written but not yet stored.
type stage struct {
	mu      sync.Mutex
	objects map[string][]byte
	size    int64
}

// staged returns a store that keeps what is written in memory, where it can be read, until
// publish. A small segment that is merged within its own commit then costs no request.
func (s *Store) staged() *Store {
	staged := *s
	staged.stage = &stage{objects: map[string][]byte{}}
	return &staged
}

// publish stores those of the named objects that are staged.
func (s *Store) publish(ctx context.Context, names map[string]bool) error {
	s.stage.mu.Lock()
	staged := maps.Clone(s.stage.objects)
	s.stage.mu.Unlock()
	g, ctx := errgroup.WithContext(ctx)
	for name, data := range staged {
		if !names[name] {
			continue
		}
		g.Go(func() error {
			err := s.objects.Put(ctx, name, data)
			if err == nil {
				s.stage.drop(func(other string) bool { return other == name })
			}
			return err
		})
	}
	return g.Wait()
}

// discard drops whatever is staged.
func (s *Store) discard() { s.stage.drop(func(string) bool { return true }) }

func (s *stage) drop(unwanted func(name string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, data := range s.objects {
		if unwanted(name) {
			delete(s.objects, name)
			s.size -= int64(len(data))
		}
	}
}

// keep reports whether the object is now staged. A nil stage takes nothing.
func (s *stage) keep(name string, content io.ReaderAt, size int64) (bool, error) {
	if s == nil {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size+size > maxStaged {
		return false, nil
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(content, 0, size), data); err != nil {
		return false, err
	}
	s.objects[name] = data
	s.size += size
	return true, nil
}

func (s *stage) get(name string) (data []byte, staged bool) {
	if s == nil {
		return nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data, staged = s.objects[name]
	return data, staged
}

// put writes an object.
func (s *Store) put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	if staged, err := s.stage.keep(name, content, size); staged || err != nil {
		return err
	}
	if s.shared != nil {
		if err := s.claim(ctx, name, content, size); err != nil {
			return err
		}
		if err := s.shared.checkFence(ctx); err != nil {
			return err
		}
	}
	return s.objects.PutFrom(ctx, name, content, size)
}

// readAll reads an object whole.
func (s *Store) readAll(ctx context.Context, name string) ([]byte, error) {
	if data, staged := s.stage.get(name); staged {
		return data, nil
	}
	return s.objects.ReadAll(ctx, name)
}

// inlineKeys returns the size of the largest key section that shares the main object.
func (s *Store) inlineKeys() int64 {
	if s.stage != nil {
		return maxStagedKeys
	}
	return maxInlineKeys
}
