# From the repository's root: docker build -f deploy/Dockerfile -t fulmen .
FROM python:3.12-slim AS build
# Add "train" for forecasts on a GPU: torch brings its own CUDA libraries.
ARG EXTRAS=postgres,weather
COPY . /source
RUN python -m venv /opt/fulmen \
    && /opt/fulmen/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.12-slim
# Mosquitto's image has a user with the same id, so both containers can read owner-only files.
RUN useradd --uid 1883 --user-group --no-create-home --home-dir /tmp fulmen \
    && install -d -o fulmen -g fulmen /var/lib/fulmen/hub
COPY --from=build /opt/fulmen /opt/fulmen
ENV PATH=/opt/fulmen/bin:$PATH
USER fulmen
WORKDIR /var/lib/fulmen/hub
ENTRYPOINT ["fulmen"]
CMD ["hub"]
