package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"
)

// client is one keep-alive HTTP connection. It shares the processors with the
// server that it measures, so it does as little as it can.
type client struct {
	conn     net.Conn
	host     string
	reader   *bufio.Reader
	request  []byte
	response fasthttp.Response
}

func dial(url string) *client {
	host := strings.TrimPrefix(url, "http://")
	conn := must(net.Dial("tcp", host))
	return &client{conn: conn, host: host, reader: bufio.NewReaderSize(conn, 8<<10)}
}

func (c *client) close() { check(c.conn.Close()) }

func (c *client) get(path string) []byte { return c.do("GET ", path, nil) }

func (c *client) post(path string, body []byte) []byte {
	answer := c.do("POST ", path, body)
	if bytes.Contains(answer, []byte(`"rejected"`)) || bytes.Contains(answer, []byte(`"flagged":true`)) {
		panic(fmt.Sprintf("POST %s: %.500s", path, answer))
	}
	return answer
}

// do returns a successful answer's body, which the next call overwrites.
func (c *client) do(method, path string, body []byte) []byte {
	r := append(append(c.request[:0], method...), path...)
	r = append(append(r, " HTTP/1.1\r\nHost: "...), c.host...)
	if method != "GET " {
		r = strconv.AppendInt(append(r, "\r\nContent-Type: application/json\r\nContent-Length: "...), int64(len(body)), 10)
	}
	c.request = append(append(r, "\r\n\r\n"...), body...)
	must(c.conn.Write(c.request))
	check(c.response.Read(c.reader))
	if status := c.response.StatusCode(); status >= 300 {
		panic(fmt.Sprintf("%s%s: %d %s", method, path, status, c.response.Body()))
	}
	return c.response.Body()
}
