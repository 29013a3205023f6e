# The digits federation: a center and six nodes, each with one file and one volume of its own.
#   docker compose up --detach --wait center fac fou kar mor pix zer
#   docker compose run --rm design
#   docker compose run --rm infer
#   docker compose run --rm live

x-hardened: &hardened
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  tmpfs: [/tmp]
  init: true

x-center: &center
  <<: *hardened
  build: { context: ., dockerfile: server/Dockerfile }
  environment: { FLWR_HOME: /tmp/flower }

x-command: &command
  <<: *center
  profiles: [commands]
  network_mode: none  # it reaches the center through a socket in the center's volume
  depends_on:
    center: { condition: service_healthy }
  volumes:
    - center:/deployment/center
    - results:/results
    - ./simulations/zerorate_simulations/examples/digits/labels.csv.gz:/study/labels.csv.gz:ro

x-node: &node
  <<: *hardened
  build: { context: ., dockerfile: client/Dockerfile }
  environment: { FLWR_HOME: /tmp/flower }
  command: [node, /node, --data, /data/table.csv.gz]
  restart: unless-stopped
  depends_on:
    provision: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, zerorate, status, /node]
    interval: 15s
    start_period: 60s

services:
  provision:
    <<: *center
    network_mode: none
    command: >-
      provision /study --host center --port 9092 --out /deployment
      --node fac --node fou --node kar --node mor --node pix --node zer
    volumes:
      - ./simulations/zerorate_simulations/examples/digits/labels.csv.gz:/study/labels.csv.gz:ro
      - center:/deployment/center
      - fac:/deployment/nodes/fac
      - fou:/deployment/nodes/fou
      - kar:/deployment/nodes/kar
      - mor:/deployment/nodes/mor
      - pix:/deployment/nodes/pix
      - zer:/deployment/nodes/zer

  center:
    <<: *center
    command: [center, /deployment/center]
    restart: unless-stopped
    depends_on:
      provision: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, zerorate, status, /deployment/center]
      interval: 15s
      start_period: 60s
    networks: [fac, fou, kar, mor, pix, zer]
    volumes:
      - center:/deployment/center

  design:
    <<: *command
    command: [design, /study, --via, /deployment/center, --out, /results/run]

  infer:
    <<: *command
    command: [infer, /results/run, /study, --via, /deployment/center, --out, /results]

  live:
    <<: *command
    command: [monitor, /results/run, --via, /deployment/center, --blocks, "2000"]

  fac:
    <<: *node
    networks: [fac]
    volumes:
      - fac:/node
      - ./simulations/zerorate_simulations/examples/digits/fac.csv.gz:/data/table.csv.gz:ro

  fou:
    <<: *node
    networks: [fou]
    volumes:
      - fou:/node
      - ./simulations/zerorate_simulations/examples/digits/fou.csv.gz:/data/table.csv.gz:ro

  kar:
    <<: *node
    networks: [kar]
    volumes:
      - kar:/node
      - ./simulations/zerorate_simulations/examples/digits/kar.csv.gz:/data/table.csv.gz:ro

  mor:
    <<: *node
    networks: [mor]
    volumes:
      - mor:/node
      - ./simulations/zerorate_simulations/examples/digits/mor.csv.gz:/data/table.csv.gz:ro

  pix:
    <<: *node
    networks: [pix]
    volumes:
      - pix:/node
      - ./simulations/zerorate_simulations/examples/digits/pix.csv.gz:/data/table.csv.gz:ro

  zer:
    <<: *node
    networks: [zer]
    volumes:
      - zer:/node
      - ./simulations/zerorate_simulations/examples/digits/zer.csv.gz:/data/table.csv.gz:ro

networks:  # one for each node, with no route to another node or out
  fac: { internal: true }
  fou: { internal: true }
  kar: { internal: true }
  mor: { internal: true }
  pix: { internal: true }
  zer: { internal: true }

volumes:
  center:
  results:
  fac:
  fou:
  kar:
  mor:
  pix:
  zer:
