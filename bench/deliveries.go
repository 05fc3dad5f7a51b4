package main

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
)

// deliveries are whole HTTP requests, cut where the delivery id goes.
type deliveries struct {
	addr         string
	heads        [][]byte // one for each webhook
	tails        [][]byte // one for each payload
	leastPayload int
	stamper      *stamper // nil unless the corpus has a spread
}

func newDeliveries(addr string, paths []string, c *corpus) *deliveries {
	d := &deliveries{addr: addr, leastPayload: len(c.payloads[0].body)}
	if c.spread > 0 {
		d.stamper = newStamper(c)
	}
	for _, path := range paths {
		d.heads = append(d.heads, fmt.Appendf(nil, "POST %s HTTP/1.1\r\n"+
			"Host: %s\r\n"+
			"User-Agent: GitHub-Hookshot/4f1d9c2\r\n"+
			"Accept: */*\r\n"+
			"Content-Type: application/json\r\n"+
			"X-GitHub-Delivery: ", path, addr))
	}
	for _, p := range c.payloads {
		d.leastPayload = min(d.leastPayload, len(p.body))
		d.tails = append(d.tails, fmt.Appendf(nil, "\r\n"+
			"X-GitHub-Event: "+c.event+"\r\n"+
			"X-GitHub-Hook-ID: 518274093\r\n"+
			"X-GitHub-Hook-Installation-Target-ID: 73019452\r\n"+
			"X-GitHub-Hook-Installation-Target-Type: organization\r\n"+
			"X-Hub-Signature: %s\r\n"+
			"X-Hub-Signature-256: %s\r\n"+
			"Content-Length: %d\r\n\r\n%s", p.legacySignature, p.signature, len(p.body), p.body))
	}
	return d
}

// appendTo appends a request for one webhook, with any payload and a fresh delivery id.
func (d *deliveries) appendTo(dst []byte, webhook int) []byte {
	return d.appendPayload(dst, webhook, rand.IntN(len(d.tails)))
}

// appendPayload is appendTo with a chosen payload.
func (d *deliveries) appendPayload(dst []byte, webhook, payload int) []byte {
	start := len(dst)
	dst = append(appendUUID(append(dst, d.heads[webhook]...)), d.tails[payload]...)
	if d.stamper != nil {
		d.stamper.stamp(dst[start:], payload)
	}
	return dst
}

// appendUUID appends a version 4 UUID. Sequential ids would flatter the index
// that finds repeated deliveries.
func appendUUID(dst []byte) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}
