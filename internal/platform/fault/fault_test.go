package fault

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"testing"
)

func TestAProblemNamesTheRefusedField(t *testing.T) {
	err := fmt.Errorf("saving: %w", Invalid("params.a:b", "is %s", "odd"))
	if field := InvalidField(err); field != "params.a:b" {
		t.Errorf("the field is %q", field)
	}
	answer := httptest.NewRecorder()
	Public(slog.New(slog.DiscardHandler), "save", err).Write(answer)
	want := Problem{Title: "Bad Request", Status: 400, Detail: "params.a:b: is odd", Code: InvalidArgument, Field: "params.a:b"}
	var got Problem
	if err := json.Unmarshal(answer.Body.Bytes(), &got); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}
