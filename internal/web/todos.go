package web

import "github.com/switchboard/switchboard/internal/queue"

func (b *Board) workRoutes() {
	b.page("/todos", todosPage)
}

func todosPage(v *visit) (page, error) {
	in := queue.ListInput{Queue: v.Query("queue"), State: v.Query("state")}
	in.Endpoint, in.Cursor = v.Query("endpoint"), v.Query("cursor")
	list, err := call[queue.List](v, "list_todos", in)
	return page{Template: "todos", Title: "Todos", Section: "todos", Live: true, Data: list}, err
}
