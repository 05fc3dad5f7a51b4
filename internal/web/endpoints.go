package web

func (b *Board) setupRoutes() {}
