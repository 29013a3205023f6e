# A node. Build from the top folder: docker build --file client/Dockerfile .
FROM python:3.11-slim
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --create-home zerorate && install --directory --owner zerorate --mode 700 /node
RUN --mount=target=/source pip install --no-cache-dir /source
USER zerorate
ENTRYPOINT ["zerorate"]
