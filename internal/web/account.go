package web

func (b *Board) accountRoutes() {
	b.private("GET /settings", func(v *visit) error {
		if v.Can("list_sinks") {
			return v.redirect(v.Base() + "settings/notifications")
		}
		return v.redirect(v.Base() + "settings/team")
	})
}
