// Package interop tests whole servers against senders' own libraries, programs
// and sample payloads, and against MCP's official TypeScript client and
// conformance suite, and walks the board in browsers. It is a module of its own
// to keep those out of the product's dependencies.
//
// Some tests need prometheus-alertmanager, nginx, chromium or firefox-esr on PATH,
// PostgreSQL, or Node 22 and the packages in package.json. Install those in a folder outside
// the repository, and name the folder in INTEROP_NPM_DIR:
//
//	mkdir "$dir" && cp package.json "$dir" && npm install --prefix "$dir"
//	INTEROP_NPM_DIR=$dir ../scripts/with-postgres go test ./...
//
// With -v, the tests of sample payloads print every title.
//
// Sentry and Cairn publish no verifier as a library, so nothing here covers their
// signatures. testdata/authors says who wrote each text in a sender's payloads.
package interop
