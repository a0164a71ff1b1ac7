FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-w -o /out/wherefrom ./cmd/wherefrom && mkdir /out/data

# No shell and no libc: certificates, a user and the program.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/wherefrom /usr/local/bin/wherefrom
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV WHEREFROM_LISTEN=0.0.0.0:7380 WHEREFROM_DATA_DIR=/data
VOLUME /data
EXPOSE 7380
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s CMD ["wherefrom", "health"]
ENTRYPOINT ["wherefrom"]
CMD ["serve"]
