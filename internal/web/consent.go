package web

func (b *Board) consentRoutes() {}
