package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/output/embedfile"
	"github.com/swapcon/swapcon/internal/output/tablefile"
	"github.com/swapcon/swapcon/source"
)

func embedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "embed MODEL FILE...",
		Short: "Write the vector that a network gives each record",
		Long: `Write one line for each record, in input order: its file and row, its time and
identifiers, and the columns e0, e1 and so on, from a network's last hidden layer.

MODEL is an encoder, a swapcon model or an ensemble, whose networks stand side by side.`,
		Example: `  swapcon embed site.encoder conn.log -o vectors.parquet
  swapcon embed flows.swapcon today.csv > vectors.csv`,
		Args: arguments("MODEL", "FILE"),
	}
	var (
		in     source.Options
		format records.Format
		output string
	)
	f := cmd.Flags()
	f.StringVarP(&output, "output", "o", "", "write to this `file`, whole or not at all (default: standard output)")
	f.Var(oneOf(&format, records.CSV, records.CSV, tablefile.Parquet), "format", "csv, or parquet, which an output named *.parquet implies")
	readFlags(f, &in)
	cmd.RunE = action(func(ctx context.Context, s *session, args []string) error {
		implyParquet(cmd, output, &format)
		embedder, err := swapcon.LoadEmbedder(args[0])
		if err != nil {
			return err
		}
		var read source.Summary
		if err := s.writeTo(output, args, func(w io.Writer) (err error) {
			if !isTerminal(w) {
				in.Progress = s.bars.reading("embedding")
			} else if format == tablefile.Parquet {
				return errParquetOnTerminal
			}
			read, err = embedfile.Write(ctx, w, format, embedder, args[1:], in)
			return err
		}); err != nil {
			return err
		}
		s.say("embedded %s in %s", text.Count(read.Rows, "record"), text.Count(embedder.Dimensions(), "dimension"))
		s.saySkipped(read)
		s.notes(read.Notes)
		return nil
	})
	return cmd
}
