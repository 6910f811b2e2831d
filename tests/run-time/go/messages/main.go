// A chi service that converts protocol buffers, called in process.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"text/template"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func convert(w http.ResponseWriter, r *http.Request) {
	var message, decoded structpb.Struct
	if err := protojson.Unmarshal(must(io.ReadAll(r.Body)), &message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := proto.Unmarshal(must(proto.Marshal(&message)), &decoded); err != nil {
		panic(err)
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintln(w, chi.URLParam(r, "id"), proto.Equal(proto.Clone(&message), &decoded), &decoded)
	fmt.Fprintln(w, prototext.Format(must(anypb.New(&decoded))), protojson.Format(&decoded))
}

func main() {
	router := chi.NewRouter()
	router.Use(middleware.RequestID, middleware.Logger, middleware.Recoverer, middleware.Compress(5))
	router.Route("/messages", func(r chi.Router) { r.Post("/{id:[0-9]+}", convert) })
	for _, each := range [][3]string{
		{"POST", "/messages/1", `{"a": [1.5, "b", null, {"c": true}]}`},
		{"POST", "/messages/2", `{"a"`},
		{"GET", "/messages/3"},
	} {
		request := httptest.NewRequest(each[0], each[1], strings.NewReader(each[2]))
		request.Header.Set("Accept-Encoding", "gzip")
		response := httptest.NewRecorder()
		router.ServeHTTP(response, request)
		fmt.Println(response.Code)
	}
	page := template.Must(template.New("page").Parse("{{.GetSeconds}} {{.AsTime.Year}}\n"))
	if err := page.Execute(os.Stdout, timestamppb.New(time.Now())); err != nil {
		panic(err)
	}
}
