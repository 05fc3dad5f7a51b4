package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
)

// Relay is Wait for someone else's request, of any method. It returns the
// answer's result or its JSON-RPC error, as they came; err means there was neither.
func (e *Endpoint) Relay(ctx context.Context, enough <-chan struct{}, method string, params json.RawMessage) (result, refusal json.RawMessage, err error) {
	ctx, answered := context.WithCancel(ctx)
	defer answered()
	id := rand.Text()
	go e.callOff(ctx, enough, id)
	body, err := e.post(ctx, message{ID: id, Method: method, Params: params})
	if err != nil {
		return nil, nil, err
	}
	var answer struct {
		ID            string
		Result, Error json.RawMessage
	}
	if json.Unmarshal(body, &answer) != nil || answer.ID != id || (answer.Result == nil) == (answer.Error == nil) {
		return nil, nil, e.foreign(http.StatusOK)
	}
	return answer.Result, answer.Error, nil
}
