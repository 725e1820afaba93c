package demo

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The whole demo is run by the tests of cmd/swapcon. Here it stops at its first command.
func TestRunReplacesOnlyItsOwnFiles(t *testing.T) {
	dir, stopped := t.TempDir(), errors.New("stopped")
	tell := func(seed uint64) error {
		return Run(t.Context(), io.Discard, dir, seed, func(context.Context, []string, io.Writer) error { return stopped })
	}
	for seed := range uint64(2) {
		if err := tell(seed); !errors.Is(err, stopped) {
			t.Fatalf("run %d: %v", seed+1, err)
		}
	}
	if _, err := os.Stat("demo.go"); err != nil {
		t.Errorf("the working directory was not restored: %v", err)
	}

	edited := filepath.Join(dir, "rules.yaml")
	if err := os.WriteFile(edited, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := tell(0); err == nil || !strings.Contains(err.Error(), edited) {
			t.Errorf("with an edited file: %v", err)
		}
	}
	if data, _ := os.ReadFile(edited); string(data) != "mine" {
		t.Errorf("the edited file holds %q", data)
	}
}
