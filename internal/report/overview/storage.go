package overview

import "github.com/switchboard/switchboard/internal/work/room"

func (s *Overviews) lackOfRoom(u room.Use) (items []Item) {
	if s.Room.DiskIsLow() {
		items = append(items, item("disk", "The server's disk is nearly full", "deliveries are refused; prune, or tell the operator", "#storage"))
	}
	switch {
	case u.Full():
		items = append(items, item("storage", "Storage is full", "deliveries and new todos are refused until you prune", "#storage"))
	case u.NearlyFull():
		items = append(items, item("storage", "Storage is nearly full", "prune, or deliveries will be refused", "#storage"))
	}
	return items
}
