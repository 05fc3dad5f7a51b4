package mcp

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/version"
	"github.com/switchboard/switchboard/internal/wire"
)

// plainCall is a tool call with nothing unusual about it, which is nearly all
// that agents send. We answer it ourselves: the library would parse the request
// four times and the result thrice, and keep 40 KB while a claim waits. It gets
// every other message, and so words every refusal.
type plainCall struct {
	JSONRPC string             `json:"jsonrpc"`
	ID      jsontext.Value     `json:"id"`
	Method  protocol.MCPMethod `json:"method"`
	Params  struct {
		Name      string                    `json:"name"`
		Arguments jsontext.Value            `json:"arguments"`
		Meta      map[string]jsontext.Value `json:"_meta"`
	} `json:"params"`

	// modern is set for the revisions that have no handshake.
	modern bool
}

var plainID = regexp.MustCompile(`^("|\d{1,15}$)`)

// parsePlain returns nil unless the request is a plainCall.
func parsePlain(header http.Header, body []byte) *plainCall {
	var c plainCall
	if json.Unmarshal(body, &c, json.RejectUnknownMembers(true)) != nil ||
		c.JSONRPC != protocol.JSONRPC_VERSION || c.Method != protocol.MethodToolsCall || !plainID.Match(c.ID) {
		return nil
	}
	revision := header.Get(protocol.HeaderProtocolVersion)
	if revision != "" && !protocol.IsValidProtocolVersion(revision) {
		return nil
	}
	inBody := c.Params.Meta[protocol.MetaKeyProtocolVersion]
	c.modern = protocol.IsModernProtocol(revision)
	if !c.modern && inBody == nil {
		return &c
	}
	name := func() (string, bool) { return c.Params.Name, true }
	if isModern(header, c.Method, c.Params.Meta, name) {
		return &c
	}
	return nil
}

// isModern reports whether a request has all that the revisions with no handshake ask of each.
func isModern(header http.Header, method protocol.MCPMethod, meta map[string]jsontext.Value, name func() (string, bool)) bool {
	revision := header.Get(protocol.HeaderProtocolVersion)
	var capabilities *protocol.ClientCapabilities
	return protocol.IsValidProtocolVersion(revision) && protocol.IsModernProtocol(revision) &&
		gjson.ParseBytes(meta[protocol.MetaKeyProtocolVersion]).Str == revision &&
		jsonv1.Unmarshal(meta[protocol.MetaKeyClientCapabilities], &capabilities) == nil && capabilities != nil &&
		header.Get(protocol.HeaderLastEventID) == "" && protocol.ValidateStandardHeadersFunc(header.Get, revision, method, name) == nil
}

// serverInfo is in each result's _meta in the revisions that have no handshake.
var serverInfo = sync.OnceValue(func() string {
	return fmt.Sprintf(`%q:{"name":%q,"version":%q}`, protocol.MetaKeyServerInfo, wire.ServerName, version.String())
})

var answers = sync.Pool{New: func() any { return new([]byte) }}

// answer writes a result, or a refusal if there is one.
func (c *plainCall) answer(w http.ResponseWriter, result []byte, refusal *fault.Error) {
	pooled := answers.Get().(*[]byte)
	defer answers.Put(pooled)
	out := append(append(append((*pooled)[:0], `{"jsonrpc":"2.0","id":`...), c.ID...), `,"result":{`...)
	var meta []string
	if c.modern {
		out = append(out, `"resultType":"`+protocol.ResultTypeComplete+`",`...)
		meta = append(meta, serverInfo())
	}
	if refusal != nil {
		meta = append(meta, `"`+wire.RefusalKey+`":`+string(refusalData(refusal)))
	}
	if meta != nil {
		out = fmt.Appendf(out, `"_meta":{%s},`, strings.Join(meta, ","))
	}
	out = append(out, `"content":[{"type":"text","text":`...)
	// AppendQuote replaces what is not UTF-8, and its error says only that.
	if refusal != nil {
		out, _ = jsontext.AppendQuote(out, refusal.Error())
		out = append(out, `}],"isError":true`...)
	} else {
		out, _ = jsontext.AppendQuote(out, result)
		out = append(append(out, `}],"structuredContent":`...), result...)
	}
	out = append(out, "}}\n"...)
	*pooled = out
	w.Header().Set("Content-Length", strconv.Itoa(len(out)))
	writeJSON(w, http.StatusOK, out)
}
