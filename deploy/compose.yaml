# A hub with Mosquitto and PostgreSQL on one Linux machine: see docs/deployment.md.
name: fulmen

x-confined: &confined
  restart: always
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The configs' addresses are then the machine's, so a console without TLS stays on loopback.
  network_mode: host
  logging: {driver: local}

x-hub: &hub
  <<: *confined
  init: true
  # While site/ has no hub.toml, the hub asks for a site in the browser. Its log has the link.
  command: [hub, --database, "postgresql://fulmen@/fulmen?host=/run/postgresql"]
  environment: [FULMEN_LISTEN]
  stop_grace_period: 20s
  tmpfs: [/tmp]
  volumes:
    - {type: bind, source: ./site, target: /var/lib/fulmen/hub, bind: {create_host_path: false}}
    - postgres-socket:/run/postgresql
  # The hub does not wait for these to be healthy: warnings go out while the database is down.
  depends_on: [mosquitto, postgres]

services:
  hub:
    <<: *hub
    profiles: [cpu]
    build: {context: .., dockerfile: deploy/Dockerfile}

  hub-cuda:
    <<: *hub
    profiles: [cuda]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: {EXTRAS: "postgres,weather,train"}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    init: true
    working_dir: /var/lib/fulmen/hub/broker
    # A site with no devices on other machines has no config for it.
    command: [sh, -c, "until [ -f mosquitto.conf ]; do sleep 2; done; exec mosquitto -c mosquitto.conf"]
    ulimits: {nofile: 16384}
    volumes:
      - type: bind
        source: ./site/broker
        target: /var/lib/fulmen/hub/broker
        bind: {create_host_path: false}

  postgres:
    image: postgres:17
    restart: always
    logging: {driver: local}
    # It has no network, so it needs no password: only the hub is given its socket.
    network_mode: none
    environment: {POSTGRES_USER: fulmen, POSTGRES_HOST_AUTH_METHOD: trust}
    volumes:
      - postgres-data:/var/lib/postgresql/data
      - postgres-socket:/run/postgresql

volumes:
  postgres-data:
  postgres-socket:
