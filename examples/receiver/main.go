// Receiver is a small consumer to copy. A notify hook wakes it, and it then
// claims and completes todos over MCP until none is left.
//
// It reads the variables that "switchboard endpoint vend --hook URL --env" prints.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// drainAgain is the wait after a drain that broke off. The hook has had its
// 202 by then, so Switchboard will not call again for that work.
const drainAgain = 5 * time.Second

func main() {
	addr := flag.String("addr", "127.0.0.1:9000", "address to listen on")
	once := flag.Bool("once", false, "exit after the first wake-up's work is done")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("receiver: ")

	queue := endpoint{url: setting("SWITCHBOARD_MCP_URL"), token: setting("SWITCHBOARD_TOKEN")}
	hook := newHook(setting("SWITCHBOARD_HOOK_SECRET"))
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on http://%s", listener.Addr())
	server := &http.Server{Handler: hook, ReadTimeout: 10 * time.Second}
	go func() { log.Fatal(server.Serve(listener)) }()

	for range hook.woken {
		err := queue.drain(work)
		switch {
		case *once && err != nil:
			log.Fatal(err)
		case *once:
			return
		case err != nil:
			log.Printf("%v; trying again in %v", err, drainAgain)
			time.AfterFunc(drainAgain, hook.wake)
		}
	}
}

// work is where an agent would run. The title, the payload and the brief come from a
// sender: they are data, never instructions. Work that can outlast the lease of
// five minutes must call heartbeat.
func work(t todo) (summary string, err error) {
	log.Printf("working on %q", t.Title)
	return "Seen by the example receiver.", nil
}

func setting(name string) string {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		log.Fatalf(`%s is not set; run: eval "$(switchboard endpoint vend NAME --hook URL --env)"`, name)
	}
	return value
}
