// Command standin is the agent of the suite day. It sends its input to the model
// at the URL that is its argument, and ends when that has answered. The input is
// the variable PAYLOAD, or else standard input.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

const exitLater = 75

func main() {
	var input io.Reader = os.Stdin
	if payload := os.Getenv("PAYLOAD"); payload != "" {
		input = strings.NewReader(payload)
	}
	answer, err := http.Post(os.Args[1], "application/json", input)
	if err != nil {
		log.Fatal(err)
	}
	said, err := io.ReadAll(answer.Body)
	answer.Body.Close()
	if err != nil {
		log.Fatal(err)
	}
	if file := os.Getenv("SWITCHBOARD_REPORT_FILE"); file != "" {
		if err := os.WriteFile(file, said, 0o600); err != nil {
			log.Fatal(err)
		}
	}
	switch answer.StatusCode {
	case http.StatusOK:
	case http.StatusTooManyRequests:
		os.Exit(exitLater)
	default:
		log.Fatalf("%s: %s", answer.Status, said)
	}
}
