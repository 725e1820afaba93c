//go:build unix

// Command score trains each candidate member of the ensemble on one task, and caches its log
// odds on the test files and its CPU time. What is in the cache already is not done again.
//
//	score FOLDER SEEDS TRAIN[,TRAIN...] TEST...
//
// The files hold little-endian float32s, and test rows that repeat appear once. "rows.N" has the benign
// count of each row of test file N, and then the attack counts. "NAME.SEED" has the seconds of
// training and of scoring, and then the log odds of one test file after another.
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/internal/learn/holdout"
	"github.com/swapcon/swapcon/internal/learn/member"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

func main() {
	ctx, folder, seeds := context.Background(), os.Args[1], must(strconv.ParseUint(os.Args[2], 10, 8))
	train := must(swapcon.ReadFiles(ctx, strings.Split(os.Args[3], ","), source.Options{}, swapcon.Options{})).Rows
	var tests []*table.Table
	for i, path := range os.Args[4:] {
		read := must(swapcon.ReadFiles(ctx, []string{path}, source.Options{Features: train.Schema}, swapcon.Options{}))
		rows, _, err := table.NewRecoder(train.Schema).Recode(read.Rows.Labelled())
		check(err)
		first, group := rows.Distinct()
		counts := make([]float32, 2*len(first))
		for row, g := range group {
			counts[int(rows.Labels[row])*len(first)+int(g)]++
		}
		write(filepath.Join(folder, fmt.Sprint("rows.", i)), counts)
		tests = append(tests, rows.Take(first))
	}
	for seed := range seeds {
		// A member sees the rows that it would see in swapcon.Train.
		rows := train
		if plan := holdout.New(train, swapcon.DefaultMaxFPR, seed); !plan.LearnsAll() {
			kept, _ := plan.Split(0)
			rows = train.Take(kept)
		}
		t := member.NewTraining(rows, model.Run{Seed: seed, Threads: 1})
		t.Binned() // It is shared, so no one member pays for it.
		for name, spec := range candidates() {
			path := filepath.Join(folder, fmt.Sprint(name, ".", seed))
			if _, err := os.Stat(path); err != nil {
				write(path, try(ctx, spec, t, tests, model.Run{Seed: member.Seed(seed, name), Threads: 1}))
			}
		}
	}
}

func try(ctx context.Context, spec member.Spec, t *member.Training, tests []*table.Table, run model.Run) (logOdds []float32) {
	start := cpuTime()
	m := must(spec.Fit(ctx, t, run))
	fitted := cpuTime()
	for _, rows := range tests {
		for _, score := range model.ScoreAll(m, rows, 1) {
			logOdds = append(logOdds, float32(calibrate.LogOdds(score, member.Margin(m))))
		}
	}
	return slices.Insert(logOdds, 0, fitted-start, cpuTime()-fitted)
}

func cpuTime() float32 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float32(time.Duration(usage.Utime.Nano()).Seconds())
}

func write(path string, numbers []float32) {
	check(os.WriteFile(path, must(binary.Append(nil, binary.LittleEndian, numbers)), 0o600))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
