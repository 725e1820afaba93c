package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/input/files"
	"github.com/swapcon/swapcon/internal/learn/choose"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
)

// ordinaryRows is the number of conversations in a sheet that belong to no incident.
const ordinaryRows = 30

func (o *huntFlags) sheetFlag(f *pflag.FlagSet) {
	f.StringVar(&o.sheet, "sheet", "", "also write the incidents' conversations and some ordinary ones to this CSV `file`, for verdicts to train on")
}

// checkSheet refuses what would fail only after the hunt.
func (o *huntFlags) checkSheet(f *pflag.FlagSet, paths []string) error {
	if !f.Changed("sheet") {
		return nil
	}
	if o.sheet == "" || o.sheet == "-" {
		return errors.New("--sheet needs the name of a file")
	}
	if slices.ContainsFunc(paths, files.ReadsOnce) {
		return errors.New("--sheet reads the input twice, so it takes no standard input or pipe\nhint: save the records to a file")
	}
	for _, name := range []string{"output", "report"} {
		if other := f.Lookup(name); other != nil && filepath.Clean(other.Value.String()) == filepath.Clean(o.sheet) {
			return fmt.Errorf("--sheet and --%s name one file", name)
		}
	}
	if err := atomicfile.Check(o.sheet, slices.Concat(paths, []string{o.model}, o.watch.VerdictFiles, o.watch.SuppressFiles)...); err != nil {
		return failure{err}
	}
	return nil
}

// writeSheet reads the paths again, for the flows of the incidents' conversations.
func (o *huntFlags) writeSheet(ctx context.Context, s *session, paths []string, incidents []event.Event) error {
	if o.sheet == "" {
		return nil
	}
	list, suspects, err := listConversations(incidents)
	if err != nil {
		return err
	}
	judged, err := verdict.ReadUnbound(ctx, o.watch.VerdictFiles)
	if err != nil {
		return err
	}
	in := o.in
	in.NoLabels, in.IDs, in.Progress = true, true, s.bars.reading("writing the sheet")
	reader, err := source.Open(ctx, paths, in)
	if err != nil {
		return err
	}
	defer reader.Close()
	err = parallel.Drain(reader.Read, func(b *source.Batch) error {
		standings := judged.Standings(b)
		list.Offer(b, func(i int) bool {
			return b.Conversation(i) != 0 && !suspects.Cover(&b.Connections[i]) && (standings == nil || !standings[i].Holds())
		})
		return nil
	})
	if err != nil {
		return err
	}
	records, rows, err := list.Draw(ctx)
	if err != nil {
		return err
	}
	if err := atomicfile.Check(o.sheet); err != nil { // a long hunt leaves time to fill it in
		return err
	}
	if err := atomicfile.WriteOwn(o.sheet, func(w io.Writer) error { return choose.Write(w, records, rows) }); err != nil {
		return err
	}
	ordinary := len(slices.DeleteFunc(slices.Clone(records), func(r *choose.Record) bool { return r.Incident != "" }))
	s.say("wrote %s: %s of incidents, then %s", o.sheet, text.Count(len(records)-ordinary, "conversation"), text.Count(ordinary, "ordinary one"))
	s.say("write benign or attack in its last column, label, then give it to swapcon train --verdicts")
	return nil
}

func listConversations(incidents []event.Event) (*choose.List, choose.Suspects, error) {
	list, suspects := choose.NewList(ordinaryRows, 0), choose.NewSuspects()
	for _, e := range incidents {
		if e.Incident.Finding == nil {
			continue
		}
		severity := event.SeverityOf(e.Incident.Risk)
		for _, name := range e.Incident.Finding.Conversations {
			c, err := conn.ParseConversation(name)
			if err != nil {
				return nil, suspects, err
			}
			if list.Len() < swapcon.MaxSelected {
				list.Add(c, fmt.Sprintf("%v: %s", severity, e.Message))
			}
			if severity >= event.High {
				suspects.Add(c)
			}
		}
	}
	return list, suspects, nil
}
