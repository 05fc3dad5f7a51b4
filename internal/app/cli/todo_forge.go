package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

func todoDiff() *cobra.Command {
	return remote("diff ID", "Write the diff of its pull request, at the commit that its delivery names", func(r *run) error {
		// All of it is read first, so that a failure leaves no half of a file.
		var all strings.Builder
		var page wire.DiffPage
		for more := true; more; more = page.NextOffset > 0 {
			next, _, err := fetch[wire.DiffPage](r, "read_diff", wire.DiffInput{TodoRef: wire.TodoRef{ID: r.arg}, Offset: page.NextOffset})
			if err != nil {
				return err
			}
			page = next
			all.WriteString(page.Data)
		}
		page.Data = all.String()
		out := r.cmd.OutOrStdout()
		if r.json {
			return printValue(r, page, nil)
		} else if isTerminal(out) {
			page.Data = text.Reveal(printable(page.Data))
		}
		_, err := io.WriteString(out, page.Data)
		return err
	})
}

func todoReply() *cobra.Command {
	var lease wire.LeaseRef
	var body, file string
	cmd := remote("reply ID", "Comment on a claimed todo's pull request or issue, or edit the comment that it has", func(r *run) error {
		if file != "" {
			data, err := r.readText("body-file", file)
			if err != nil {
				return err
			}
			body = string(data)
		}
		in := wire.ReplyInput{TodoRef: wire.TodoRef{ID: r.arg}, LeaseToken: lease.LeaseToken, Body: body}
		return show(r, "reply", in, func(s *screen, replied wire.Replied) { s.line("%s", replied.URL) })
	})
	addLeaseTokenFlag(cmd, &lease)
	cmd.Flags().StringVar(&body, "body", "", "the comment, as `Markdown`")
	cmd.Flags().StringVar(&file, "body-file", "", "`file` that holds the comment, or - for standard input")
	cmd.MarkFlagsMutuallyExclusive("body", "body-file")
	return cmd
}
