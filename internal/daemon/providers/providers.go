// Package providers starts the plugin processes that the command line asks for.
package providers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/plugins"
)

// A Set is the plugin processes of one pipeline.
type Set struct {
	options admission.Options
	clients []*plugins.Client
}

// Start runs the processes until Close. ctx bounds only the start.
func Start(ctx context.Context, settings Settings, logger *slog.Logger) (_ *Set, err error) {
	if settings.Timeout < 0 {
		return nil, errors.New("the providers' time-out is negative")
	}
	set := &Set{options: admission.Options{Timeout: settings.Timeout, Others: make([]plugins.Provider, len(settings.Plugins))}}
	var configs []plugins.Config
	var slots []*plugins.Provider
	builtIn := func(name string, slot *plugins.Provider) {
		configs = append(configs, plugins.Config{Name: name, Path: settings.Executable, Args: []string{"plugin", name}})
		slots = append(slots, slot)
	}
	if settings.Mode == Process || settings.Mode == ProcessAll {
		if settings.Executable == "" {
			if settings.Executable, err = os.Executable(); err != nil {
				return nil, fmt.Errorf("finding authzd's own executable: %w", err)
			}
		}
		builtIn("autoqueue", &set.options.AutoQueue)
		builtIn("lifetime", &set.options.Lifetime)
	}
	if settings.Mode == ProcessAll {
		builtIn("authorizer", &set.options.Authorizer)
	}
	for i, config := range settings.Plugins {
		configs, slots = append(configs, config), append(slots, &set.options.Others[i])
	}

	set.clients = make([]*plugins.Client, len(configs))
	errs := make([]error, len(configs))
	var wg sync.WaitGroup
	for i, config := range configs {
		config.Timeout, config.Logger = settings.Timeout, logger
		wg.Go(func() {
			set.clients[i], errs[i] = plugins.Start(ctx, config)
			*slots[i] = set.clients[i]
		})
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

// Options returns the options of a pipeline that uses the processes.
func (s *Set) Options() admission.Options { return s.options }

// Status says how each process is doing. Providers in this process have none.
func (s *Set) Status() []plugins.Status {
	statuses := make([]plugins.Status, len(s.clients))
	for i, client := range s.clients {
		statuses[i] = client.Status()
	}
	return statuses
}

// Close ends the processes, and returns when they are gone.
func (s *Set) Close() {
	var wg sync.WaitGroup
	for _, client := range s.clients {
		if client != nil {
			wg.Go(func() { _ = client.Close() })
		}
	}
	wg.Wait()
}
