package forge

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sync/errgroup"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const maxFile = 1 << 20

// isBinary looks only as far as git does, so a late NUL can't hide from the agent what the forge shows as text.
func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

// patch writes one file's part of a diff as git does. A renamed file is a deletion and an addition.
func (it *item) patch(ctx context.Context, c change) ([]byte, error) {
	from, to := quoted("a/"+c.path), quoted("b/"+c.path)
	out := fmt.Appendf(nil, "diff --git %s %s\n", from, to)
	switch {
	case c.before.SHA == "":
		out, from = fmt.Appendf(out, "new file mode %s\n", c.after.Mode), "/dev/null"
	case c.after.SHA == "":
		out, to = fmt.Appendf(out, "deleted file mode %s\n", c.before.Mode), "/dev/null"
	case c.before.Mode != c.after.Mode:
		out = fmt.Appendf(out, "old mode %s\nnew mode %s\n", c.before.Mode, c.after.Mode)
	}
	if c.before.SHA == c.after.SHA {
		return out, nil
	}
	if max(c.before.Size, c.after.Size) > maxFile {
		return fmt.Appendf(out, "Files %s and %s differ, and are not shown: one is over 1 MiB\n", from, to), nil
	}
	var before, after []byte
	var both errgroup.Group
	both.Go(func() (err error) { before, err = it.content(ctx, c.before); return err })
	both.Go(func() (err error) { after, err = it.content(ctx, c.after); return err })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	if isBinary(before) || isBinary(after) {
		return fmt.Appendf(out, "Binary files %s and %s differ\n", from, to), nil
	}
	_, hunks, _ := bytes.Cut(diff.Diff(from, before, to, after), []byte("\n")) // its first line is a heading of its own
	return append(out, hunks...), nil
}

func (it *item) content(ctx context.Context, e entry) ([]byte, error) {
	switch {
	case e.Type == "commit":
		return []byte("Subproject commit " + e.SHA + "\n"), nil
	case e.Size == 0:
		return nil, nil
	}
	var blob struct{ Content []byte }
	_, err := it.get(ctx, "/git/blobs/"+url.PathEscape(e.SHA), &blob)
	if err == nil && len(blob.Content) != e.Size {
		return nil, fault.New(fault.TooLarge, "Gitea does not send a file of %d bytes; raise its DEFAULT_MAX_BLOB_SIZE", e.Size)
	}
	return blob.Content, err
}

// quoted keeps a file's name from passing for further lines of the diff.
func quoted(path string) string {
	if escaped := strconv.Quote(path); escaped[1:len(escaped)-1] != path {
		return escaped
	}
	return path
}
