# A static connect binary, alone in an image that does not run as root.
#   docker build -t tidemark .
ARG GO_IMAGE=docker.io/library/golang:1.26
FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -buildvcs=false -pgo=cmd/release/connect.pgo -ldflags "-s -w -X main.version=${VERSION}" -o /connect ./cmd/connect && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /connect /connect
COPY --from=build --chown=65532:65532 /empty /var/lib/tidemark
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
WORKDIR /var/lib/tidemark
EXPOSE 4195
ENTRYPOINT ["/connect"]
CMD ["run", "/etc/tidemark/config.yaml"]
