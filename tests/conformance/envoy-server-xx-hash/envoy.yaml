node:
  id: test
  cluster: test
admin:
  address:
    socket_address:
      address: 127.200.2.1
      port_value: 27901
static_resources:
  listeners:
  - address:
      socket_address:
        address: 127.200.2.1
        port_value: 27080
    enable_reuse_port: false
    additional_addresses: []
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: http
          http_filters:
          - name: envoy.filters.http.router
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains:
              - '*'
              routes:
              - match:
                  prefix: /
                route:
                  cluster: cache
                  timeout: 120s
                  hash_policy:
                  - header:
                      header_name: key
  clusters:
  - name: cache
    connect_timeout: 120s
    load_assignment:
      cluster_name: cache
      endpoints:
      - locality:
          zone: c
        load_balancing_weight: 3
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.150
                port_value: 27002
          load_balancing_weight: 267
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.127
                port_value: 27001
          load_balancing_weight: 577
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: pod-3
      - priority: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.164
                port_value: 27002
          load_balancing_weight: 1
      - locality:
          zone: a
        load_balancing_weight: 4
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.169
                port_value: 27001
          load_balancing_weight: 986
      - locality:
          zone: b
        load_balancing_weight: 5
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.94
                port_value: 27002
          load_balancing_weight: 242
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: Pod-2
    lb_policy: RING_HASH
    ring_hash_lb_config:
      minimum_ring_size: 5
      maximum_ring_size: 13
      hash_function: 0
