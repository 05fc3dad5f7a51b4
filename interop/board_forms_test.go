package interop

import "testing"

func TestTabsShareASession(t *testing.T) {
	browse(t, func(_ *testing.T, b *tab) {
		b.signIn()
		second, stranger := b.another(), b.elsewhere()
		second.open("todos")
		second.isAt(b.base + "todos")
		stranger.open("todos")
		stranger.isAt(b.base + "signin?next=todos")
	})
}
