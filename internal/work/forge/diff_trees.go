package forge

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	maxFiles = 300
	// These bound one folder, how deep it lies, and a path's length.
	maxEntries, maxDepth, maxPath = 20_000, 100, 4096
	// maxListed bounds all of a diff's listings together.
	maxListed = 32 << 20
)

// entry is a file, a folder or a submodule. It is zero on the side that lacks it.
type entry struct {
	Path, Mode, Type, SHA string
	Size                  int
}

// change is a path that differs.
type change struct {
	path          string
	before, after entry
}

// tree lists a folder by name. No id stands for an empty one.
func (it *item) tree(ctx context.Context, id string) (map[string]entry, error) {
	entries := map[string]entry{}
	for n := 1; id != ""; n++ {
		var page struct {
			Tree  []entry
			Total int `json:"total_count"`
		}
		size, err := it.get(ctx, fmt.Sprintf("/git/trees/%s?page=%d", url.PathEscape(id), n), &page)
		if err != nil {
			return nil, err
		}
		it.listed += size
		had := len(entries)
		if it.listed > maxListed || max(page.Total, had+len(page.Tree)) > maxEntries {
			return nil, errLargeDiff
		}
		for _, e := range page.Tree {
			entries[e.Path] = e
		}
		switch {
		case len(entries) >= page.Total:
			return entries, nil
		case len(entries) == had:
			return nil, fault.New(fault.Conflict, "Gitea lists only a part of the tree %.12s, so its diff would be incomplete", id)
		}
	}
	return entries, nil
}

// changes adds the files that differ between two trees to found.
func (it *item) changes(ctx context.Context, found []change, folder, beforeID, afterID string) ([]change, error) {
	before, err := it.tree(ctx, beforeID)
	if err != nil {
		return nil, err
	}
	after, err := it.tree(ctx, afterID)
	if err != nil {
		return nil, err
	}
	pairs := map[string][2]entry{}
	for _, side := range []map[string]entry{before, after} {
		for name := range side {
			if before[name] != after[name] {
				pairs[name] = [2]entry{before[name], after[name]}
			}
		}
	}
	if len(pairs) > maxFiles || strings.Count(folder, "/") > maxDepth {
		return nil, errLargeDiff
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		if len(folder)+len(name) > maxPath {
			return nil, errLargeDiff
		}
		// A file may have taken the place of a folder.
		var files, folders [2]entry
		for side, e := range pairs[name] {
			if e.Type == "tree" {
				folders[side] = e
			} else {
				files[side] = e
			}
		}
		if files[0] != files[1] {
			found = append(found, change{folder + name, files[0], files[1]})
		}
		if folders[0] != folders[1] {
			if found, err = it.changes(ctx, found, folder+name+"/", folders[0].SHA, folders[1].SHA); err != nil {
				return nil, err
			}
		}
		if len(found) > maxFiles {
			return nil, errLargeDiff
		}
	}
	return found, nil
}
