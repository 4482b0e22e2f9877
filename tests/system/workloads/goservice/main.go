// A static service that asks a named peer for a price and caches the answer on disk.
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func fetch() ([]byte, error) {
	reply, err := http.Get("http://rates.shop.test:8443/today")
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

func cache(body []byte) error {
	draft, err := os.CreateTemp("/var/cache/prices", "rate-*")
	if err != nil {
		return err
	}
	defer draft.Close()
	if _, err := draft.Write(body); err != nil {
		return err
	}
	return os.Rename(draft.Name(), "/var/cache/prices/today")
}

func price(w http.ResponseWriter, r *http.Request) {
	body, err := fetch()
	if err == nil {
		err = cache(body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	http.ServeFile(w, r, "/var/cache/prices/today")
}

func main() {
	stopping, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	http.HandleFunc("/price", price)
	server := &http.Server{Addr: ":8080"}
	go func() {
		if err := server.ListenAndServe(); err != http.ErrServerClosed {
			log.Fatal(err)
		}
	}()
	<-stopping.Done()
	if err := server.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
