module example.com/messages

go 1.24

require github.com/go-chi/chi/v5 v5.2.3

require google.golang.org/protobuf v1.36.10
