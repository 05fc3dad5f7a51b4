FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH
RUN go build -trimpath -o /image/usr/bin/switchboard \
      -ldflags "-s -w -X $(go list -m)/internal/platform/version.stamp=$VERSION" ./cmd/switchboard
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -D -m 644 LICENSE /image/usr/share/doc/switchboard/LICENSE \
 && packaging/third-party-licenses >/image/usr/share/doc/switchboard/THIRD_PARTY_LICENSES \
 && echo 'switchboard:x:65532:65532::/data:/sbin/nologin' >/image/etc/passwd \
 && echo 'switchboard:x:65532:' >/image/etc/group \
 && mkdir /empty

FROM scratch
COPY --from=build /image /
# A new volume takes its owner from the folder that it covers. Large bodies spool to /tmp.
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
ENV PATH=/usr/bin SWITCHBOARD_ADDR=:8080 SWITCHBOARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["switchboard", "health"]
ENTRYPOINT ["switchboard"]
CMD ["serve"]
