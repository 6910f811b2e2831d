// A gin service with tokens and validation, called in process.
package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"
)

var key = []byte("example")

type order struct {
	Email string   `json:"email" form:"email" binding:"required,email"`
	Count int      `json:"count" form:"count" binding:"gte=1,lte=9"`
	Tags  []string `json:"tags" form:"tags" binding:"dive,alphanum"`
}

func authorize(c *gin.Context) {
	_, err := jwt.ParseWithClaims(c.GetHeader("Authorization"), &jwt.RegisteredClaims{},
		func(*jwt.Token) (any, error) { return key, nil }, jwt.WithValidMethods([]string{"HS256"}))
	if err != nil {
		c.AbortWithStatusJSON(http.StatusUnauthorized, gin.H{"error": err.Error()})
	}
}

func create(c *gin.Context) {
	var body order
	if err := c.ShouldBind(&body); err != nil {
		c.String(http.StatusBadRequest, "%v", err)
		return
	}
	switch c.Param("format") {
	case "yaml":
		c.YAML(http.StatusOK, body)
	case "toml":
		c.TOML(http.StatusOK, body)
	case "xml":
		c.XML(http.StatusOK, gin.H{"email": body.Email})
	default:
		c.JSON(http.StatusOK, body)
	}
}

func main() {
	router := gin.Default()
	router.Group("/orders", authorize).POST("/:format", create)
	router.GET("/panic", func(*gin.Context) { panic("example") })

	claims := jwt.RegisteredClaims{Subject: "ann", ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(key)
	if err != nil {
		panic(err)
	}
	for _, each := range [][5]string{
		{"POST", "/orders/yaml", token, "application/json", `{"email": "a@example.com", "count": 2, "tags": ["a"]}`},
		{"POST", "/orders/toml", token, "application/x-www-form-urlencoded", "email=a@example.com&count=2&tags=a"},
		{"POST", "/orders/xml", token, "application/toml", "email = 'a@example.com'\ncount = 2"},
		{"POST", "/orders/json", token, "application/x-yaml", "email: a@example.com\ncount: 2"},
		{"POST", "/orders/json", token, "application/json", `{"email": "a"}`},
		{"POST", "/orders/json", "expired"},
		{"GET", "/panic"},
		{"GET", "/panic/"},
		{"GET", "/missing"},
	} {
		request := httptest.NewRequest(each[0], each[1], strings.NewReader(each[4]))
		request.Header.Set("Authorization", each[2])
		request.Header.Set("Content-Type", each[3])
		response := httptest.NewRecorder()
		router.ServeHTTP(response, request)
		fmt.Println(response.Code, response.Body)
	}
}
