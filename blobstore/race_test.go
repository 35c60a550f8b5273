package blobstore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

// racerVariable turns the test program into one writer of a race.
const racerVariable = "BLOBSTORE_TEST_RACER"

func TestMain(m *testing.M) {
	if location := os.Getenv(racerVariable); location != "" {
		runRacer(location)
		return
	}
	m.Run()
}

// runRacer tries to create each name that it reads, and says how that went.
func runRacer(location string) {
	s, err := Open(context.Background(), location, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	for names := bufio.NewScanner(os.Stdin); names.Scan(); {
		switch err := s.Create(context.Background(), names.Text(), fmt.Append(nil, os.Getpid())); {
		case err == nil:
			fmt.Println(os.Getpid())
		case errors.Is(err, ErrExists):
			fmt.Println("lost")
		default:
			fmt.Println(err)
		}
	}
}

func raceProcesses(t *testing.T, location string) {
	t.Run("racing processes", func(t *testing.T) {
		var inputs []io.Writer
		var outputs []*bufio.Scanner
		for range 4 {
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env = append(os.Environ(), racerVariable+"="+location)
			in, err := cmd.StdinPipe()
			check(t, err)
			out, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Wait() })
			inputs, outputs = append(inputs, in), append(outputs, bufio.NewScanner(out))
		}
		s := open(t, location)
		for round := range 20 {
			name := fmt.Sprint("race/", round)
			_, err := fmt.Fprintln(io.MultiWriter(inputs...), name)
			check(t, err)
			var winners []string
			for _, out := range outputs {
				if out.Scan(); out.Text() != "lost" {
					winners = append(winners, out.Text())
				}
			}
			stored, err := s.ReadAll(t.Context(), name)
			if check(t, err); len(winners) != 1 || winners[0] != string(stored) {
				t.Fatalf("%s holds %q, and the winners are %q", name, stored, winners)
			}
		}
	})
}
