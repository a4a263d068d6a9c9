# podman build -t ocellus:0.1.0 .
FROM docker.io/library/debian:12-slim AS build
WORKDIR /source
COPY tools/setup tools/common.sh tools/
RUN tools/setup
COPY . .
RUN meson setup /build --libdir=lib -Dtests=false && meson install -C /build --strip --destdir /staged
# List the Debian packages that provide the linked libraries, for the final stage to install.
RUN find /staged -type f \( -name ocellus -o -name '*.so*' \) -exec objdump -p {} + \
    | awk '$1 == "NEEDED" && $2 !~ /ocellus/ {print "*/" $2}' | sort -u \
    | xargs dpkg-query --search | grep -v '^diversion' | cut -d: -f1 | sort -u >/packages

FROM docker.io/library/debian:12-slim
COPY --from=build /packages /packages
RUN apt-get update \
    && xargs -a /packages apt-get install -y --no-install-recommends ca-certificates fonts-dejavu-core \
        gstreamer1.0-libav gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad \
        gstreamer1.0-plugins-ugly glib-networking webp-pixbuf-loader \
    && rm -r /packages /var/lib/apt/lists/*
COPY --from=build /staged /
# Zoo models to include, so that a pod downloads nothing.
ARG MODELS=yolox-nano
RUN ldconfig && for model in $MODELS; do XDG_CACHE_HOME=/usr/local/share ocellus models pull "$model" || exit; done \
    && chmod -R a+rX /usr/local/share && install -d -o 10001 -g 10001 /data
ENV OCELLUS_MODEL_PATH=/usr/local/share/ocellus XDG_CACHE_HOME=/tmp STATE_DIRECTORY=/data/state
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["ocellus"]
CMD ["run", "/etc/ocellus/site.yaml", "--output-dir", "/data"]
