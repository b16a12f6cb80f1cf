//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/literelay/literelay/test/internal/rig"
)

// member is one process of a run.
type member struct {
	*rig.Process
	role   string
	struck atomic.Bool // killed, or frozen at present
	killed atomic.Pointer[time.Time]
}

func (m *member) kill() {
	m.struck.Store(true)
	m.killed.Store(new(time.Now()))
	m.Kill()
}

// launcher starts a process, under a name that no other has had.
type launcher func(name string) (*rig.Process, error)

// crew keeps a process in each role, and notes any that fails by itself.
type crew struct {
	log     io.Writer
	keepers sync.WaitGroup

	mu        sync.Mutex
	byName    map[string]*member
	running   []*member
	dismissed []string // roles
	failures  []error
}

// keep runs one process after another in a role, with a rest after each that finishes.
func (c *crew) keep(role string, rest time.Duration, launch launcher) {
	c.keepers.Go(func() {
		for {
			m, err := c.start(role, launch)
			if err == nil {
				err = c.finish(m)
			}
			if err != nil {
				return
			}
			if m.killed.Load() == nil {
				time.Sleep(rest)
			}
		}
	})
}

// runOnce runs a process to its end.
func (c *crew) runOnce(role string, launch launcher) error {
	m, err := c.start(role, launch)
	if err != nil {
		return err
	}
	return c.finish(m)
}

func (c *crew) start(role string, launch launcher) (*member, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.dismissed, role) {
		return nil, errors.New("the role has ended")
	}
	name := strconv.Itoa(len(c.byName))
	p, err := launch(name)
	if err != nil {
		c.failures = append(c.failures, err)
		return nil, err
	}
	m := &member{Process: p, role: role}
	c.byName[name], c.running = m, append(c.running, m)
	return m, nil
}

func (c *crew) finish(m *member) (err error) {
	code := m.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(other *member) bool { return other == m })
	output := m.Output()
	fmt.Fprintf(c.log, "== %s %d ended with %d\n%s\n", m.role, m.PID, code, output)
	if code != 0 && m.killed.Load() == nil {
		err = fmt.Errorf("a %s ended by itself with code %d: %s", m.role, code, output[max(len(output)-1000, 0):])
		c.failures = append(c.failures, err)
	}
	return err
}

func (c *crew) named(name string) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

// standing returns the members in a role that can be struck.
func (c *crew) standing(role string) []*member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.running), func(m *member) bool { return m.role != role || m.struck.Load() || m.Ended() })
}

func (c *crew) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(c.failures...)
}

// dismiss kills the members in these roles, and starts no more.
func (c *crew) dismiss(roles ...string) {
	c.mu.Lock()
	c.dismissed = append(c.dismissed, roles...)
	running := slices.Clone(c.running)
	c.mu.Unlock()
	for _, m := range running {
		if slices.Contains(roles, m.role) {
			m.kill()
		}
	}
}
